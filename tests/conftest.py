import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds public data and the independent scorers."""
    if not (SHARED / "data").is_dir():
        pytest.skip(f"real data is absent: no {SHARED / 'data'}")
    return SHARED


@pytest.fixture(scope="session")
def cabs_folder(shared, tmp_path_factory):
    """The San Francisco cabs, unpacked."""
    folder = tmp_path_factory.mktemp("cabs")
    with tarfile.open(shared / "data/sf-cabs.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "sf-cabs"


@pytest.fixture(scope="session")
def aerocell():
    """Run the installed `aerocell` command, and check that it ends as expected."""

    def run(*arguments, fails=False):
        command = [Path(sys.executable).with_name("aerocell"), *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True)
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode != 0) == fails, result.stderr
        return result

    return run
