"""Option types and output that read alike across commands."""

import argparse
import json
import math
import re
from collections.abc import Callable, Mapping
from datetime import datetime, timezone
from typing import TypeVar

from aerocell.addresses import ADDRESS_PATTERN

Number = TypeVar("Number", int, float)


def iso_time(text: str) -> float:
    """Unix seconds from ISO 8601, in UTC unless the text has an offset."""
    try:
        moment = datetime.fromisoformat(text.upper().replace("Z", "+00:00"))
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not an ISO 8601 time; write it like 2008-05-29T15:00Z"
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()


def format_time(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, timezone.utc).isoformat().replace("+00:00", "Z")


def within(kind: type[Number], least: float, most: float) -> Callable[[str], Number]:
    """An option type for a number in a closed range."""

    def parse(text: str) -> Number:
        try:
            number: float = kind(text)
        except ValueError:
            number = math.nan
        if not least <= number <= most:
            noun = "whole number" if kind is int else "number"
            raise argparse.ArgumentTypeError(f"{text!r} is not a {noun} from {least:g} to {most:g}")
        return kind(number)

    return parse


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def print_json(result: Mapping[str, object]) -> None:
    print(json.dumps(result, indent=1, allow_nan=False))


def address(text: str) -> str:
    if not re.fullmatch(ADDRESS_PATTERN, text):
        raise argparse.ArgumentTypeError(f"{text!r} is not an address; write it like 10.0.0.2:7600")
    return text
