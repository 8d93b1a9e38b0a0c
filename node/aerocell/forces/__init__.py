"""Placement policies: from demand and the fleet's positions to where one aircraft should go."""
