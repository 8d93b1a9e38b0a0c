"""Checks what the daemon needs, and gives the fix for each failure."""

import asyncio
import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from aerocell.daemon.config import Config, load_config
from aerocell.daemon.host import check_listen
from aerocell.errors import UserError, describe_os_error, file_error
from aerocell.forces.policies import load_policy
from aerocell.predictor.bundle import load_bundle
from aerocell.predictor.predictor import Predictor
from aerocell.rpc.operator import get_status
from aerocell.rpc.transport import Dialler
from aerocell.scenario import load_scenario
from aerocell.trainer import Trainer
from aerocell.trust.credentials import Credentials
from aerocell.trust.identity import Role

FREE_BYTES_MIN = 200 << 20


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
    for subject, check in checks.items():
        try:
            print(f"ok    {subject}: {check(config)}")
        except (UserError, OSError) as error:
            cause = describe_os_error(error) if isinstance(error, OSError) else error
            print(f"FAIL  {subject}: {cause}")
            passed = False
    return passed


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
    dialler = Dialler(Credentials.load(config.keys_folder, Role.AIRCRAFT))
    return f"answers as {asyncio.run(get_status(dialler, address)).name}"
