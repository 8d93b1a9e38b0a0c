"""The Compose and Kubernetes files' own commands, mounts and probes, in images built from ours."""

import json
import os
import re
import shlex
import sys
import time
from functools import partial
from pathlib import Path

import pytest
import yaml

from tests.daemons import until
from tests.deploy.containers import Engine, image_builder
from tests.deploy.hosts import ROOT, run

pytestmark = [pytest.mark.long, pytest.mark.timeout(2400)]

AWAY_S = 90  # Long enough for gRPC's own pause between look-ups to grow to about a minute.


@pytest.fixture(scope="module")
def images(needs, debian):
    needs("buildah", "dnsmasq", "curl", "ip")
    with image_builder(debian(), ROOT, debian().with_name("images")) as built:
        yield built


def metric(engine, host, name):
    found = re.search(rf"^{name}\S* (\S+)$".encode(), engine.get(host, 9600, "/metrics"), re.M)
    return float(found[1]) if found else 0


def test_the_daemons_image_is_small_and_not_root(images):
    image = images("daemon")
    size_mb = int(run("du", "-sB1", image.root / "opt/aerocell").split()[0]) / 1e6
    print(f"\nthe daemon in its image: {size_mb:.0f} MB")
    assert size_mb <= 250
    assert image.config["User"] == "10001:10001"


def test_compose_brings_up_a_mesh_with_traffic_and_the_dashboard(needs, images, tmp_path):
    needs("docker-compose", "promtool")
    file = ROOT / "deploy/compose/compose.yaml"
    project = json.loads(run("docker-compose", "--file", file, "config", "--format=json"))
    services, started = project["services"], {}
    targets = {s["image"]: s["build"]["target"] for s in services.values() if "build" in s}

    def start(name):
        service = services[name]
        for other, wish in service.get("depends_on", {}).items():
            if wish["condition"] == "service_healthy":
                check = services[other]["healthcheck"]["test"][1:]
                until(partial(started[other].succeeds, *check), 180)
            else:
                assert started[other].process.wait(180) == 0, started[other].log.read_text()
        image = images(targets[service["image"]])
        words = service.get("entrypoint") or image.config["Entrypoint"]
        words = [*words, *(service.get("command") or image.config["Cmd"])]
        mounts = [
            (engine.volume(each["source"]), each["target"], each.get("read_only", False))
            for each in service["volumes"]
        ] + [
            (project["configs"][each["source"]]["file"], each["target"], True)
            for each in service.get("configs", [])
        ]
        started[name] = engine.start(
            name,
            image,
            [word.replace("$$", "$") for word in words],
            network=None if service.get("network_mode") == "none" else engine.connect(name),
            mounts=mounts,
            tmp="/tmp" in service["tmpfs"],
        )

    with Engine(tmp_path) as engine:
        for name in sorted(services, key=lambda name: len(services[name].get("depends_on", {}))):
            start(name)
        for name in ("uav-1", "uav-2", "uav-3"):
            until(partial(metric, engine, name, "aerocell_vehicles"), 400)
            until(partial(metric, engine, name, "aerocell_round"), 400)
            until(partial(metric, engine, name, "aerocell_attached"), 400)  # So it is flying.
        run("promtool", "check", "metrics", input=engine.get("uav-1", 9600, "/metrics").decode())
        [port] = services["dashboard"]["ports"]
        until(lambda: b"<html" in engine.get("dashboard", port["target"], "/"))
        assert started["traffic"].process.poll() is None
        assert started["uav-1"].stop() == 0
        log = map(json.loads, started["uav-1"].log.read_text().splitlines())
        assert "stopped" in (each["message"] for each in log)  # What follows is nspawn's.


def test_kubernetes_forms_a_mesh_that_survives_a_change_of_address(needs, images, tmp_path):
    needs("kubectl")
    rendered = yaml.safe_load_all(run("kubectl", "kustomize", ROOT / "deploy/kubernetes"))
    [stateful] = (each for each in rendered if each["kind"] == "StatefulSet")
    spec, name, image = stateful["spec"], stateful["metadata"]["name"], images("daemon")
    domain = f"{stateful['metadata']['namespace']}.svc.cluster.local"
    [first], [main] = (spec["template"]["spec"][key] for key in ("initContainers", "containers"))
    pods = [f"{name}-{spec['ordinals']['start'] + n}" for n in range(spec["replicas"])]
    hosts = {pod: f"{pod}.{spec['serviceName']}.{domain}" for pod in pods}
    ports = {each["name"]: each["containerPort"] for each in main["ports"]}
    networks, running = {}, {}

    def start(pod, container):
        running[pod] = engine.start(
            pod,
            image,
            [*container.get("command", image.config["Entrypoint"]), *container["args"]],
            network=networks[pod],
            mounts=[(engine.volume(pod), m["mountPath"], False) for m in container["volumeMounts"]],
            environment=[f"{each['name']}={pod}" for each in container.get("env", [])],
        )

    def schedule(pod):
        networks[pod] = engine.connect(hosts[pod])
        start(pod, first)

    def go_on(pod):
        assert running[pod].process.wait(120) == 0, running[pod].log.read_text()
        start(pod, main)

    def passes(pod, probe):
        ask = main[probe]["httpGet"]
        return engine.get(hosts[pod], ports[ask["port"]], ask["path"])

    def is_whole():
        time.sleep(0.25)  # The monitor limits scrapes.
        return all(
            passes(pod, "readinessProbe")
            and metric(engine, hosts[pod], "aerocell_roster_linked") == len(pods) - 1
            and metric(engine, hosts[pod], "aerocell_voters") == len(pods)
            for pod in pods
        )

    search = f"search {domain} svc.cluster.local cluster.local\noptions ndots:5\n"
    with Engine(tmp_path, search) as engine:
        for pod in pods:
            schedule(pod)
        # The guide's own lines, with a `kubectl exec` that enters these containers.
        cases = "".join(f'{pod}) exec {shlex.join(running[pod].enter())} "$@" ;;\n' for pod in pods)
        kubectl = tmp_path / "kubectl"
        kubectl.write_text(f"#!/bin/sh\npod=$5\nshift 8\ncase $pod in\n{cases}esac\n")
        kubectl.chmod(0o755)
        (tmp_path / "deploy").symlink_to(ROOT / "deploy")
        guide = (ROOT / "docs/containers.md").read_text().partition("## Kubernetes")[2]
        lines = re.search(r"```sh\n(.*?)```", guide, re.DOTALL)[1]
        path = f"{tmp_path}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        script = re.sub(r"^kubectl .*", "", lines, flags=re.MULTILINE)
        run("sh", "-ec", script, cwd=tmp_path, env=os.environ | {"PATH": path})
        for pod in pods:
            go_on(pod)
        until(is_whole, 180)
        assert all(passes(pod, each) for pod in pods for each in ("startupProbe", "livenessProbe"))

        moved = pods[-1]
        assert running[moved].stop() == 0
        engine.disconnect(hosts[moved])
        time.sleep(AWAY_S)
        assert all(passes(pod, "readinessProbe") for pod in pods[:-1])
        (engine.volume(moved) / "config/key.pem").chmod(0o660)  # As fsGroup may leave it.
        schedule(moved)
        go_on(moved)
        until(lambda: passes(moved, "livenessProbe"))
        back_s = time.monotonic()
        until(is_whole, 180)
        print(f"\nwhole again {time.monotonic() - back_s:.1f} s after it ran at its new address")
        assert time.monotonic() - back_s < 20
