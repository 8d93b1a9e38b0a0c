"""The policies that come with aerocell, and the way in for a user's own."""

from aerocell.forces import coverage
from aerocell.forces.policy import Policy

DEFAULT = Policy("default", coverage.decide)
