"""The place, the fleet and the radio: what every aircraft of a fleet must agree on."""

from aerocell.scenario.loader import load_scenario, shipped_scenarios
from aerocell.scenario.scenario import Scenario

__all__ = ["Scenario", "load_scenario", "shipped_scenarios"]
