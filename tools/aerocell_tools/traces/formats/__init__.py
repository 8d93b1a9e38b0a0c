"""Formats that are not tables of fixes. Each is rewritten as one, so all are checked alike."""
