"""The whole path, through the command that a newcomer runs."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from aerocell.errors import UserError
from aerocell_tools.ledger.audit import StateCopy
from tests.daemons import until


@contextmanager
def demo(*options):
    command = [Path(sys.executable).with_name("aerocell"), "demo", "--headless", "--json", *options]
    with psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def rounds_in(folder):
    try:
        return max(record.block.round for record in StateCopy(folder, None).records())
    except UserError:
        return 0


def peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def test_five_daemons_learn_over_san_francisco_and_outlive_two(shared, aerocell, tmp_path):
    traces = ("--traces", shared / "data/sf-cabs.tar.xz", "--start", "2008-05-29T15:00Z")
    with demo("--nodes", 5, "--seconds", 90, *traces, "--state", tmp_path) as process:
        until(lambda: rounds_in(tmp_path / "uav-1") >= 15, timeout_s=150)
        daemons = process.children()
        assert len(daemons) == 5
        if sys.platform == "linux":
            assert max(map(peak_mb, daemons)) < 120
        for daemon in daemons[:2]:
            daemon.kill()
        at_the_kill = max(rounds_in(folder) for folder in tmp_path.glob("uav-*"))
        result = json.loads(process.communicate()[0])
    assert result["rounds"] == len(result["leaders"]) >= at_the_kill + 3
    assert len(set(result["leaders"])) >= 3
    assert result["error_m_last"] < result["error_m_first"]
    assert result["separation_min_m"] >= 50
    assert result["inside_area"]
    assert len(result["lost"]) == 2
    heads = {
        folder.name: json.loads(aerocell("ledger", "verify", folder, "--json").stdout)["head"]
        for folder in tmp_path.glob("uav-*")
    }
    [survivor, *others] = heads.keys() - result["lost"]
    assert all(heads[name] == heads[survivor] for name in others)
    for name in result["lost"]:
        aerocell("ledger", "verify", tmp_path / survivor, "--head", heads[name])


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_daemon_outlives_the_demo(tmp_path, how):
    with demo("--nodes", 2, "--seconds", 600, "--state", tmp_path) as process:
        until(lambda: rounds_in(tmp_path / "uav-1"))
        daemons = process.children()
        process.send_signal(how)
        output = process.communicate()[0]
    assert len(daemons) == 2
    if how is signal.SIGINT:
        assert json.loads(output)["setpoints"] > 0
        assert not any(daemon.is_running() for daemon in daemons)
    until(lambda: all(map(has_ended, daemons)))


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_folder_with_other_things_in_it_is_left_alone(aerocell, tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    assert "new or empty folder" in aerocell("demo", "--state", tmp_path, fails=True).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_traces_of_another_place_are_refused(aerocell, tmp_path):
    path = tmp_path / "rome.csv"
    path.write_text("vehicle,time,lat,lon\na,1391209200,41.88,12.48\na,1391209260,41.89,12.49\n")
    assert "no vehicle in sf-downtown" in aerocell("demo", "--traces", path, fails=True).stderr
