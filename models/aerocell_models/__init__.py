"""The model bundles that ship with aerocell."""
