"""Checks what the daemon needs, and gives the fix for each failure."""

import asyncio
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from aerocell.control.preflight import Finding, Level, check_site
from aerocell.control.site import Site
from aerocell.daemon.commander import inspect_setup
from aerocell.daemon.config import Config, load_config
from aerocell.daemon.host import check_listen
from aerocell.daemon.links import make_link
from aerocell.errors import UserError, describe_os_error, file_error
from aerocell.forces.policies import load_policy
from aerocell.predictor.bundle import load_bundle
from aerocell.predictor.predictor import Predictor
from aerocell.rpc.findings import describe_finding
from aerocell.rpc.operator import get_checklist, get_status
from aerocell.rpc.transport import Dialler
from aerocell.scenario import load_scenario
from aerocell.tasks import monotonic_s
from aerocell.trainer import Trainer
from aerocell.trust.credentials import Credentials
from aerocell.trust.identity import Role

FREE_BYTES_MIN = 200 << 20
AUTOPILOT_WAIT_S = 8.0


def examine(path: Path) -> bool:
    """Print one line a check, and return whether all passed."""
    config = load_config(path)
    checks: dict[str, Callable[[Config], str]] = {
        "keys": _check_keys,
        "scenario": _check_scenario,
        "model": _check_model,
        "state": _check_state,
        "listen": _check_listen,
        **{
            f"peer {address}": partial(_check_peer, address=address)
            for address in config.mesh.peers
        },
    }
    print(f"ok    config: {path}")
    passed = True
    for finding in _findings(config, checks):
        print(describe_finding(finding), flush=True)
        passed &= finding.level is not Level.FAIL
    return passed


def _findings(config: Config, checks: Mapping[str, Callable[[Config], str]]) -> Iterator[Finding]:
    for subject, check in checks.items():
        try:
            yield Finding(Level.OK, subject, check(config))
        except (UserError, OSError) as error:
            yield _failure(subject, error)
    try:
        yield from asyncio.run(_preflight(config))
    except (UserError, OSError) as error:
        yield _failure("preflight", error)


def _failure(subject: str, error: UserError | OSError) -> Finding:
    error = describe_os_error(error) if isinstance(error, OSError) else error
    return Finding(Level.FAIL, subject, error.cause, error.fix)


async def _preflight(config: Config) -> Sequence[Finding]:
    scenario = load_scenario(config.flight.scenario)
    site = Site.survey(scenario, config.flight.ground_amsl_m, config.site)
    if config.autopilot is None:
        # With neither table it only learns, or flies in shadow mode, and that is no fault.
        level = {} if config.site else {"level": Level.WARN}
        return [replace(finding, **level) for finding in check_site(site)]
    try:
        check_listen(config.listen)
    except UserError:  # A running daemon owns the link, so it does the checking.
        return await get_checklist(_dialler(config), config.local_address)
    link = make_link(config.autopilot, scenario)
    running, deadline_s = asyncio.create_task(link.run()), monotonic_s() + AUTOPILOT_WAIT_S
    try:
        while monotonic_s() < deadline_s:
            reading = link.read(monotonic_s())
            if reading.fix and reading.home:
                break
            await asyncio.sleep(0.1)
        return (await inspect_setup(site, link)).findings
    finally:
        running.cancel()


def _dialler(config: Config) -> Dialler:
    return Dialler(Credentials.load(config.keys_folder, Role.AIRCRAFT))


def _check_keys(config: Config) -> str:
    credentials = Credentials.load(config.keys_folder, Role.AIRCRAFT)
    return f"{credentials.identity.name} of {credentials.authority.fleet_id}"


def _check_scenario(config: Config) -> str:
    scenario, policy = load_scenario(config.flight.scenario), load_policy(config.flight.policy)
    return f"{scenario.name}, policy {policy.name}"


def _check_model(config: Config) -> str:
    bundle = load_bundle(config.learning.model)
    Predictor(bundle, config.learning.provider)
    Trainer(bundle, config.learning.provider)
    if (scenario := load_scenario(config.flight.scenario)).load is not None:
        from aerocell.rounds.loads import Loads  # A daemon imports this module too.

        subject = Loads(scenario.load.period_s, scenario.load_shape)
        subject.runner(load_bundle(scenario.load.model), config.learning.provider)
    return f"{len(bundle.weights):,} weights on {config.learning.provider}"


def _check_state(config: Config) -> str:
    existing = next(each for each in (config.state, *config.state.parents) if each.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise file_error(
            existing, "not a folder that this user can write", fix="change `state`, or its owner"
        )
    free_bytes = shutil.disk_usage(existing).free
    if free_bytes < FREE_BYTES_MIN:
        raise file_error(
            existing, f"{free_bytes >> 20} MiB free", fix=f"free {FREE_BYTES_MIN >> 20} MiB"
        )
    return f"{config.state}, {free_bytes >> 20:,} MiB free"


def _check_listen(config: Config) -> str:
    try:
        check_listen(config.listen)
    except UserError as error:
        try:
            return (
                f"in use by the running daemon, which {_check_peer(config, config.local_address)}"
            )
        except UserError:
            raise error from None
    return f"{config.listen} is free"


def _check_peer(config: Config, address: str) -> str:
    return f"answers as {asyncio.run(get_status(_dialler(config), address)).name}"
