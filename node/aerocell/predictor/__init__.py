"""Model bundles, and where they say each vehicle goes next."""
