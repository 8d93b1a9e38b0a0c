"""Throw-away hosts: a copy-on-write root under systemd-nspawn, in a network of its own."""

import subprocess
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL

import psutil

from tests.daemons import until

ROOT = Path(__file__).parents[2]
NSPAWN = ["systemd-nspawn", "--quiet", "--register=no", "--keep-unit", "--resolv-conf=off"]


def run(*words, fails=False, **options):
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, **options)
    assert (done.returncode != 0) == fails, f"{words}\n{done.stdout}\n{done.stderr}"
    return done.stdout + done.stderr if fails else done.stdout


@contextmanager
def overlay(lower, folder):
    for name in ("upper", "work", "root"):
        (folder / name).mkdir(parents=True)
    layers = f"lowerdir={lower},upperdir={folder}/upper,workdir={folder}/work"
    run("mount", "-t", "overlay", "overlay", "-o", layers, folder / "root")
    try:
        yield folder / "root"
    finally:
        run("umount", "--lazy", folder / "root")


class Board:
    """Boots a real systemd, with no network but loopback. `shared` appears in it as /media."""

    def __init__(self, root, shared):
        self.root, self.shared, self._nspawn = root, shared, None

    def boot(self):
        command = [*NSPAWN, "--boot", "--private-network", "--link-journal=no", "--console=passive"]
        command += [f"--bind={self.shared}:/media", "-D", self.root]
        self._nspawn = subprocess.Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
        self._init = until(self._find_init)
        until(lambda: Path(f"/proc/{self._init}/root/run/systemd/private").exists())
        # These tests install and purge, so be sure of where.
        assert self.run("stat -c %d:%i /") == run("stat", "-c", "%d:%i", self.root).strip()
        self.run("systemctl is-system-running --wait || true")

    def halt(self):
        self._nspawn.terminate()
        self._nspawn.wait(60)

    def enter(self, *words):
        inside = [
            "nsenter",
            "--all",
            "--root",
            "--target",
            str(self._init),
            "env",
            "-i",
            "-C",
            "/media",
        ]
        return [*inside, "PATH=/usr/local/bin:/usr/sbin:/usr/bin", *words]

    def run(self, script, fails=False):
        return run(*self.enter("sh", "-ec", script), fails=fails).strip()

    def unit(self, name):
        return self.run(f"systemctl show aerocelld --value --property {name}")

    def _find_init(self):
        assert self._nspawn.poll() is None
        children = psutil.Process(self._nspawn.pid).children()
        return next((each.pid for each in children if each.name() == "systemd"), None)
