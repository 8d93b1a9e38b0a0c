"""From telemetry to setpoints: the control loop, the planner beside it, and their files."""
