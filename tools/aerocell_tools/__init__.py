"""Off-board tools, behind the `aerocell` command."""
