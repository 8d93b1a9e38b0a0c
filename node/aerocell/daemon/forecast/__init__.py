"""From cell load to the forecast that the planner steers by."""
