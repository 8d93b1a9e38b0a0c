import gc
from pathlib import Path

import pytest

from tests.endurance.air import Air, ip


@pytest.fixture(autouse=True)
def own_network():
    """These tests make addresses and routes, so they refuse to run in a real network."""
    if len(Path("/proc/net/route").read_text().splitlines()) > 1:
        pytest.skip("run these with `make endurance`, which gives them a network of their own")
    ip("link", "set", "lo", "up")
    gc.freeze()  # Or this process's own pauses would count as gaps in the setpoints.


@pytest.fixture
def air():
    with Air() as made:
        yield made
