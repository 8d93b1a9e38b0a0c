"""What `doctor` and `selftest` try before a flight."""
