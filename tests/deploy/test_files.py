"""Each deployment file passes its own validator, where that is installed."""

import sys
from pathlib import Path

from tests.deploy.hosts import ROOT, run

DEPLOY = ROOT / "deploy"


def test_the_unit_is_hardened(needs):
    needs("systemd-analyze")
    unit = ROOT / "systemd/aerocelld.service"
    assert "OK" in run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_the_scripts(needs):
    needs("shellcheck")
    assert run("shellcheck", DEPLOY / "board/aerocelld", *DEPLOY.glob("*/*.sh")) == ""


def test_the_compose_file(needs):
    needs("docker-compose")
    file = DEPLOY / "compose/compose.yaml"
    assert "dashboard" in run("docker-compose", "--file", file, "config", "--services").split()


def test_the_kubernetes_manifests():
    files = [each for each in DEPLOY.glob("kubernetes/*.yaml") if each.stem != "kustomization"]
    validator = Path(sys.executable).with_name("kubernetes-validate")
    assert run(validator, "--strict", "-k", "1.31", *files).count("passed") == len(files)


def test_the_alerts(needs):
    needs("promtool")
    run("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yaml")
    assert "SUCCESS" in run("promtool", "test", "rules", Path(__file__).with_name("alerts.yaml"))
