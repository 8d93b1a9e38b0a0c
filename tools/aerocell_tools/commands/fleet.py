"""`aerocell fleet`: the authority's commands, which work offline, and the operator's."""

import argparse
import asyncio
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from textwrap import indent

from aerocell.errors import UserError
from aerocell.mesh.settings import AIRCRAFT_MAX
from aerocell.predictor.bundle import load_bundle
from aerocell.rpc.display import as_json, printable
from aerocell.rpc.findings import describe_finding, from_wire
from aerocell.storage import write_atomically
from aerocell.trust.credentials import Credentials
from aerocell.trust.identity import Role
from aerocell.wire.operator_pb2 import CommandRequest, Status
from aerocell_tools.fleet.issuer import Issuer, read_request
from aerocell_tools.fleet.orders import Operator
from aerocell_tools.fleet.overview import notes, overview
from aerocell_tools.fleet.plan import (
    DEFAULT_ADDRESS,
    PLAN_FILE,
    PLAN_FOLDER,
    Choices,
    draft_plan,
    files_for,
)
from aerocell_tools.options import add_json_option, address, print_json, within
from aerocell_tools.terminal import results

Handler = Callable[[argparse.Namespace], None]

FLIGHT_COMMANDS = {
    "engage": "run preflight, and take an airborne aircraft out of shadow mode",
    "hold": "stop on the route, and wait",
    "resume": "go on after a hold, or clear the latch",
    "return": "fly home under the guard and land; a parked aircraft stands down",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def offline(name: str, summary: str, handler: Handler) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary)
        action.add_argument("authority", type=Path, help="the authority's folder")
        action.set_defaults(handler=handler)
        return action

    def online(
        name: str, summary: str, handler: Handler, *, via: bool = True
    ) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary)
        action.add_argument("--keys", type=Path, required=True, help="an operator's folder of keys")
        if via:
            action.add_argument(
                "--via", type=address, required=True, metavar="HOST:PORT", help="any aircraft"
            )
        action.set_defaults(handler=handler)
        return action

    init = offline("init", "make a fleet's authority and, from a scenario, its plan", _init)
    init.add_argument("--name", default="fleet")
    _add_plan_options(init)
    add = offline("add", "certify a request, and write an aircraft's config beside it", _add)
    add.add_argument("request", type=Path)
    add.add_argument("--role", choices=[role.value for role in Role], default=Role.AIRCRAFT.value)
    offline("list", "list the keys that have been certified", _list)
    offline("rotate", "give the authority a new key", _rotate)
    add_json_option(online("status", "show every aircraft", _status))
    for name, summary in FLIGHT_COMMANDS.items():
        command = online(name, summary, _command)
        command.set_defaults(kind=CommandRequest.Kind.Value(f"KIND_{name.upper()}"))
        command.add_argument("names", nargs="*", metavar="AIRCRAFT")
        command.add_argument("--all", action="store_true", help="the whole fleet")
        add_json_option(command)
    revoke = online("revoke", "revoke a key across the fleet", _revoke)
    revoke.add_argument("who", help="an aircraft's name, or any key id")
    revoke.add_argument("--reason", default="")
    online("install", "make a bundle the fleet's model", _install).add_argument("model")
    online("rollback", "return to the model that the last install replaced", _roll_back)
    roster = online("roster", "say who may fly; those left out must be on the ground", _roster)
    roster.add_argument("names", nargs="+", help="in the order of the scenario's pads")
    roster.add_argument(
        "--landed", nargs="+", default=[], metavar="NAME", help="confirm that these are down"
    )
    reform = online("reform", "re-form a fleet that has lost its majority", _reform, via=False)
    reform.add_argument(
        "addresses",
        type=address,
        nargs="+",
        metavar="HOST:PORT",
        help="every aircraft that is left",
    )


def run(arguments: argparse.Namespace) -> None:
    arguments.handler(arguments)


def _add_plan_options(parser: argparse.ArgumentParser) -> None:
    plan = parser.add_argument_group("the plan, from which `add` writes each aircraft's config")
    amsl = within(float, -500, 9000)
    plan.add_argument("--scenario", help="a shipped name or a file")
    plan.add_argument("--ground-amsl-m", type=amsl, metavar="M", help="needed with --scenario")
    plan.add_argument(
        "--aircraft",
        type=within(int, 1, AIRCRAFT_MAX),
        metavar="N",
        help="on station, besides any relief; default: the scenario's",
    )
    plan.add_argument(
        "--address",
        metavar="PATTERN",
        help=f"each aircraft's, with {{name}} or {{number}} in it; default: {DEFAULT_ADDRESS}",
    )
    plan.add_argument("--autopilot", metavar="LINK", help="such as serial:///dev/ttyAMA0:921600")
    plan.add_argument(
        "--ground-range-m",
        type=amsl,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="of the ground inside the fence, AMSL; without it, aircraft stay in shadow mode",
    )
    plan.add_argument(
        "--clearance-m", type=within(float, 10, 3000), metavar="M", help="over the highest ground"
    )
    plan.add_argument("--monitor", type=address, metavar="HOST:PORT", help="serve metrics there")


def _init(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as draft:  # So that a bad plan leaves no authority behind.
        names = _draft_plan(arguments, Path(draft))
        issuer = Issuer.create(arguments.authority, arguments.name)
        if names:
            shutil.copytree(draft, issuer.folder / PLAN_FOLDER, dirs_exist_ok=True)
    print(f"Made the authority of {issuer.authority.fleet_id}. Keep {issuer.folder} offline.")
    if names:
        print(f"{issuer.folder / PLAN_FOLDER / PLAN_FILE} plans for {', '.join(names)}.")


def _draft_plan(arguments: argparse.Namespace, folder: Path) -> list[str]:
    choices = Choices(*(getattr(arguments, field) for field in Choices._fields))
    return draft_plan(folder, choices) if any(each is not None for each in choices) else []


def _add(arguments: argparse.Namespace) -> None:
    issuer, role = Issuer(arguments.authority), Role(arguments.role)
    plan, folder, files = issuer.folder / PLAN_FOLDER, arguments.request.parent, {}
    if role is Role.AIRCRAFT and plan.exists():
        files = files_for(plan, read_request(arguments.request)[0])
    member = issuer.certify(arguments.request, role)
    for name, content in files.items():
        write_atomically(folder / name, content, mode=0o644)
    print(f"Certified {member.name} as {member.role.value}, with key {member.key_id}.")
    if files:
        print(f"Its certificate and config are in {folder}. Take that folder back to it.")
    else:
        print(f"Put certificate.pem and authority.pem from {folder} beside its key.")


def _list(arguments: argparse.Namespace) -> None:
    issued = Issuer(arguments.authority).issued()
    rows = [(each.name, each.role.value, each.key_id, each.issuer_key_id) for each in issued]
    for row in [
        ("name", "role", "key", "authority's key"),
        *rows,
    ]:  # Never wrapped: ids get copied.
        print("{:<16} {:<10} {:<32} {}".format(*row))


def _rotate(arguments: argparse.Namespace) -> None:
    issuer = Issuer(arguments.authority)
    issuer.rotate()
    print(
        f"Copy the new {issuer.folder / 'authority.pem'} to every member before certifying again."
    )
    print(f"Once all have new certificates, revoke the old key: {issuer.key_id}")


def _operator(arguments: argparse.Namespace) -> Operator:
    return Operator(Credentials.load(arguments.keys, Role.OPERATOR))


def _status(arguments: argparse.Namespace) -> None:
    answers = asyncio.run(_operator(arguments).survey(arguments.via))
    statuses = {name: each for name, each in answers.items() if isinstance(each, Status)}
    silent = {name: each.cause for name, each in answers.items() if isinstance(each, UserError)}
    if arguments.json:
        print_json(
            {
                "aircraft": {name: as_json(each) for name, each in statuses.items()},
                "unreachable": silent,
            }
        )
        return
    results.print(overview(statuses))
    for name, note in [*notes(statuses), *silent.items()]:
        print(printable(f"{name}: {note}"))


def _command(arguments: argparse.Namespace) -> None:
    if bool(arguments.names) == arguments.all:
        raise UserError("it is not clear who is meant", "give either aircraft's names or --all")
    operator = _operator(arguments)
    answers = asyncio.run(operator.command(arguments.via, arguments.kind, arguments.names))
    if arguments.json:
        print_json({"aircraft": {name: as_json(each) for name, each in answers.items()}})
    else:
        for name, answer in answers.items():
            print(printable(f"{name}: {'' if answer.obeyed else 'NOT DONE: '}{answer.text}"))
            for finding in answer.findings:
                print(indent(describe_finding(from_wire(finding)), "  "))
    if not all(answer.obeyed for answer in answers.values()):
        sys.exit(1)


def _revoke(arguments: argparse.Namespace) -> None:
    key_id = asyncio.run(
        _operator(arguments).revoke(arguments.via, arguments.who, arguments.reason)
    )
    print(f"Revoked {key_id}. It is spreading now, and the next leader will record it.")


def _install(arguments: argparse.Namespace) -> None:
    status = asyncio.run(_operator(arguments).install(arguments.via, load_bundle(arguments.model)))
    print(f"Installed in block {status.learning.installed_height}.")


def _roll_back(arguments: argparse.Namespace) -> None:
    status = asyncio.run(_operator(arguments).roll_back(arguments.via))
    print(f"Rolled back in block {status.learning.installed_height}.")


def _roster(arguments: argparse.Namespace) -> None:
    asyncio.run(_operator(arguments).set_roster(arguments.via, arguments.names, arguments.landed))
    print("The roster is spreading now. `aerocell fleet status --json` shows who has it.")


def _reform(arguments: argparse.Namespace) -> None:
    statuses = asyncio.run(_operator(arguments).reform(arguments.addresses))
    print(printable(f"Re-formed from {', '.join(status.name for status in statuses)}."))
    print("To move, they still need a majority of the roster: see `aerocell fleet roster`.")
