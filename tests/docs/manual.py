"""Types the manual's commands into a shell, as a reader would.

Every command that a page shows goes in a ```sh block, and some test module in this folder accounts
for each block, at its top level, in one of two ways:

    FIRST_FLEET = block("fleet.md", "aerocell replay")  # The only block that holds this text.
    elsewhere("boards.md", "ssh $board", "tests/deploy/test_board.py: it needs systemd")

A test then gives the block's text to the `reader` fixture: `output = reader.types(FIRST_FLEET)`.
Where the page's example would take too long or needs a free port, `changed` alters that part only.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
PATIENCE_S = 120

accounted_for = set()


def blocks(page, language="sh"):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.M)


def block(page, holding, language="sh"):
    found = [each for each in blocks(page, language) if holding in each]
    assert len(found) == 1, f"{len(found)} blocks of {page} hold {holding!r}"
    accounted_for.add((page, found[0]))
    return found[0]


def elsewhere(page, holding, why):
    """For a block that the default suite cannot run. `why` names what does, or what it needs."""
    assert why
    block(page, holding)


def changed(script, changes):
    for old, new in changes.items():
        assert old in script, f"the page no longer says {old!r}"
        script = script.replace(old, str(new))
    return script


class Reader:
    """Works in one folder. What it starts in the background runs until `leave`."""

    def __init__(self, folder):
        self.folder, self._shells = folder, []

    def types(self, script, *, patient_with=None):
        """Return what it printed; any command that fails fails the test.

        A person types the next line when the fleet is ready. Lines that match the pattern
        `patient_with` stand in for that: they are repeated until they succeed.
        """
        if patient_with:
            script = re.sub(rf"^(?={patient_with})", "patiently ", script, flags=re.M)
        patiently = (
            f'patiently() {{ local end=$((SECONDS + {PATIENCE_S})); until "$@"; do\n'
            "  ((SECONDS < end)) || return; sleep 0.5; done; }\n"
        )
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        printed = self.folder / f".printed-{len(self._shells)}"
        with printed.open("w") as output:  # Not a pipe, which background jobs would hold open.
            shell = subprocess.Popen(
                ["bash", "-eo", "pipefail", "-c", patiently + script],
                cwd=self.folder,
                env=os.environ | {"PATH": path},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._shells.append(shell)
        failed, text = shell.wait(), printed.read_text()
        assert not failed, text
        assert "Traceback" not in text, text
        return text

    def leave(self):
        for shell in self._shells:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()
