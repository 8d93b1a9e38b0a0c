"""The models that come with aerocell."""
