"""Defines, pretrains and exports the models that a fleet trains."""
