"""The manual's links lead somewhere, and its examples run."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from aerocell.daemon.config import load_config
from aerocell_tools.fleet.local import free_addresses

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def first_block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


def test_the_example_config_loads(tmp_path):
    path = tmp_path / "aerocell.toml"
    path.write_text(first_block("docs/daemon.md", "toml"))
    assert load_config(path).roster == ("uav-1", "uav-2", "uav-3")


def test_a_first_fleet(tmp_path):
    [address] = free_addresses(1)
    script = first_block("docs/fleet.md", "sh").replace("127.0.0.1:760", address[:-1])
    # A reader types the next line when ready. A script has to wait for the same things.
    patience = 'patiently() { for _ in $(seq 60); do "$@" && return; sleep 1; done; return 1; }\n'
    script = patience + re.sub(
        r"^aerocell (replay|ledger)", r"patiently \g<0>", script, flags=re.MULTILINE
    )
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with subprocess.Popen(
        ["bash", "-ec", script],
        cwd=tmp_path,
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            failed = shell.wait()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        output = shell.stdout.read()
    assert not failed
    assert "The fleet accepted" in output
    assert re.search(r"uav-\d +\d+ +0\.\d+ ", output), output
