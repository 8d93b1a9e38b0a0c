"""A fleet's plan: one folder from which each aircraft's config is written, so that all agree."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from aerocell.addresses import ADDRESS_PATTERN, split_address
from aerocell.control.preflight import Level, check_site
from aerocell.control.site import Site
from aerocell.daemon.config import FORMAT, load_config
from aerocell.errors import UserError, file_error
from aerocell.mesh.settings import Address, Name
from aerocell.predictor.bundle import load_bundle
from aerocell.scenario import load_scenario, shipped_scenarios
from aerocell.scenario.loader import SHIPPED_FOLDER
from aerocell.settings import Settings, read_settings
from aerocell_tools.fleet.local import CONFIG_FILE, aircraft_names

PLAN_FOLDER, PLAN_FILE = "plan", "plan.toml"
DEFAULT_ADDRESS = "{name}:7600"
STATE_FOLDER = "/var/lib/aerocell"
# Where a scenario can name a file, by table and key.
_FILE_KEYS = [("area", "fence"), ("area", "keep_out"), ("planning", "model"), ("load", "model")]
_HEADER = b"""\
# `aerocell fleet add` writes an aircraft's config from this file, and copies those beside it.
# [aircraft] gives each one's address; its place in the list is its MAVLink system id.
# [config] goes to all of them, and [own.NAME] to one. Both take the keys of the daemon's config.

"""


class Plan(Settings, frozen=True):
    aircraft: dict[Name, Address]
    config: dict[str, Any]
    own: dict[Name, dict[str, Any]] = {}  # noqa: RUF012 (msgspec copies it.)

    def __post_init__(self) -> None:
        if len(set(self.aircraft.values())) < len(self.aircraft):
            raise ValueError("two aircraft have the same address")
        if strangers := self.own.keys() - self.aircraft.keys():
            raise ValueError(f"[own.{min(strangers)}] names no aircraft of [aircraft]")


class Choices(NamedTuple):
    """The options of `aerocell fleet init`, by their names."""

    scenario: str | None
    ground_amsl_m: float | None
    aircraft: int | None
    address: str | None
    autopilot: str | None
    ground_range_m: tuple[float, float] | None
    clearance_m: float | None
    monitor: str | None


def draft_plan(folder: Path, choices: Choices) -> list[str]:
    """Write a plan that is known to work into an empty folder. Returns the aircraft's names."""
    if choices.scenario is None or choices.ground_amsl_m is None:
        fix = "give both --scenario and --ground-amsl-m"
        raise UserError("a plan needs a scenario, and the ground's height above sea level", fix)
    if (choices.ground_range_m is None) != (choices.clearance_m is None):
        fix = "give both --ground-range-m and --clearance-m, or neither"
        raise UserError("the site is half described", fix)
    if choices.autopilot and choices.ground_range_m is None:
        fix = "give --ground-range-m and --clearance-m too"
        raise UserError("with an autopilot, the ground under the area must be known", fix)
    scenario_path = _copy_scenario(choices.scenario, choices.aircraft, folder)
    scenario = load_scenario(scenario_path)
    names = aircraft_names(scenario.fleet.size)
    config: dict[str, Any] = {
        "mesh": {"founders": names},
        "flight": {"scenario": scenario_path.name, "ground_amsl_m": choices.ground_amsl_m},
        "learning": {"model": Path(scenario.planning.model).name},
    }
    if choices.monitor:
        config["monitor"] = choices.monitor
    if choices.ground_range_m:
        config["site"] = {
            "ground_amsl_m_min": min(choices.ground_range_m),
            "ground_amsl_m_max": max(choices.ground_range_m),
            "clearance_m": choices.clearance_m,
        }
    if choices.autopilot:
        config["autopilot"] = {"link": choices.autopilot}
    aircraft = _addresses(choices.address or DEFAULT_ADDRESS, names)
    content = msgspec.toml.encode({"aircraft": aircraft, "config": config})
    (folder / PLAN_FILE).write_bytes(_HEADER + content)
    try:
        files_for(folder, names[0])
    except UserError as error:
        raise UserError(error.cause.removeprefix(f"{folder / PLAN_FILE}: "), error.fix) from None
    return names


def files_for(folder: Path, name: str) -> dict[str, bytes]:
    """One aircraft's config and all that it names, by file name. They have been tried."""
    path = folder / PLAN_FILE
    plan = read_settings(path, Plan)
    if name not in plan.aircraft:
        fix = f"add its address under [aircraft], or name its key one of {', '.join(plan.aircraft)}"
        raise file_error(path, f"it has no aircraft {name}", fix=fix)
    files = {
        each.name: each.read_bytes()
        for each in sorted(folder.iterdir())
        if each.is_file() and each != path and each.suffix not in (".pem", ".key")
    }
    files[CONFIG_FILE] = msgspec.toml.encode(_config_of(plan, name))
    with tempfile.TemporaryDirectory() as trial:
        for file_name, content in files.items():
            Path(trial, file_name).write_bytes(content)
        try:
            config = load_config(Path(trial, CONFIG_FILE))
            scenario = load_scenario(config.flight.scenario)
            load_bundle(config.learning.model)
            site = Site.survey(scenario, config.flight.ground_amsl_m, config.site)
        except UserError as error:
            cause = error.cause.replace(f"{trial}/{CONFIG_FILE}", str(path))
            raise UserError(cause.replace(trial, str(folder)), error.fix) from None
        except FileNotFoundError as error:
            cause = f"it names {Path(error.filename).name}, which is not beside it"
            raise file_error(path, cause, fix=f"copy that file into {folder}") from None
    if config.site or config.autopilot:
        for finding in check_site(site):
            if finding.level is Level.FAIL:
                raise file_error(path, finding.text, fix=finding.fix)
    return files


def _config_of(plan: Plan, name: str) -> dict[str, Any]:
    address = plan.aircraft[name]
    config: dict[str, Any] = {
        "format": FORMAT,
        # On every interface, so that it starts before the radio has an address.
        "listen": f"{'[::]' if '[' in address else '0.0.0.0'}:{split_address(address)[1]}",
        "advertise": address,
        "keys": ".",
        "state": STATE_FOLDER,
        "mesh": {"peers": [each for each in plan.aircraft.values() if each != address]},
    }
    for layer in (plan.config, plan.own.get(name, {})):
        for key, value in layer.items():
            below = config.get(key)
            merges = isinstance(below, dict) and isinstance(value, dict)
            config[key] = below | value if merges else value
    if isinstance(autopilot := config.get("autopilot"), dict):
        config["autopilot"] = {"system_id": list(plan.aircraft).index(name) + 1} | autopilot
    return config


def _addresses(pattern: str, names: list[str]) -> dict[str, str]:
    addresses = {
        name: pattern.replace("{name}", name).replace("{number}", str(number))
        for number, name in enumerate(names, 1)
    }
    distinct = len(set(addresses.values())) == len(names)
    if not distinct or not all(re.fullmatch(ADDRESS_PATTERN, each) for each in addresses.values()):
        raise UserError(
            f"{pattern!r} does not give each aircraft an address of its own",
            "write --address like {name}.fleet.example:7600 or 10.0.0.{number}:7600",
        )
    return addresses


def _copy_scenario(name_or_path: str, aircraft: int | None, folder: Path) -> Path:
    """Also a shipped one, so that an upgrade cannot move the fence of half the fleet."""
    scenario = load_scenario(name_or_path)
    shipped = name_or_path in shipped_scenarios()
    path = SHIPPED_FOLDER / f"{name_or_path}.toml" if shipped else Path(name_or_path)
    tables = msgspec.toml.decode(path.read_text("utf-8-sig"))
    tables.pop("failure", None)  # They are for the simulator.
    if aircraft is not None:
        tables["fleet"]["aircraft"] = scenario.with_aircraft(aircraft).fleet.aircraft
    for table, key in _FILE_KEYS:
        named = Path(tables.get(table, {}).get(key, ""))
        if named.name and (named.suffix or key != "model"):  # A shipped model has no suffix.
            tables[table][key] = f"{table}-{key}{named.suffix}"
            shutil.copyfile(path.parent / named, folder / tables[table][key])
    name = f"{path.stem}.toml"
    # The installer passes over hidden files, and the other two names are taken.
    copy = folder / (
        "scenario.toml" if name[0] == "." or name in (PLAN_FILE, CONFIG_FILE) else name
    )
    copy.write_bytes(msgspec.toml.encode(tables))
    return copy
