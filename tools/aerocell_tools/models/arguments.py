"""Options that the commands which use models share."""

import argparse
import math
from collections.abc import Collection
from pathlib import Path

from aerocell.errors import file_error
from aerocell.predictor.bundle import SHIPPED, Bundle
from aerocell.predictor.session import PROVIDERS
from aerocell_tools.options import add_json_option, format_time, iso_time, within
from aerocell_tools.terminal import messages

MODEL_HELP = f"a bundle file or a shipped model: {', '.join(SHIPPED)}"


def add_model_option(parser: argparse.ArgumentParser, default: str = "starter") -> None:
    parser.add_argument("--model", default=default, help=f"{MODEL_HELP} (default: {default})")


def add_training_options(parser: argparse.ArgumentParser, designs: Collection[str]) -> None:
    add = parser.add_argument
    add("--out", type=new_file, required=True, metavar="PATH")
    add("--until", type=iso_time, default=math.inf, metavar="TIME", help="use only earlier rows")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--design", choices=designs, default="default", help="(default: default)")
    start.add_argument("--model", help=f"go on from {MODEL_HELP}")
    add("--steps", type=within(int, 1, 1e7), help="(default: suits the data)")
    add("--learning-rate", type=within(float, 1e-8, 1), help="Adam's peak step size")
    add("--credit", help="whose data this is; kept in the bundle")
    add_seed_option(parser)
    add_provider_option(parser)
    add_json_option(parser)


def warn_of_overlap(bundle: Bundle, first_s: float, last_s: float, option: str) -> None:
    notes = bundle.manifest.notes
    first, last = notes.get("trained_from", ""), notes.get("trained_until", "")
    if first <= format_time(last_s) and format_time(first_s) <= last:
        messages.print(
            f"warning: the model was trained on rows up to {last}; if they are among these, "
            f"its score is too good. Give a later {option}."
        )


def add_provider_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--provider", choices=PROVIDERS, default="cpu", help="(default: cpu)")


def add_seed_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=within(int, 0, 2**32), default=0, help="(default: 0)")


def new_file(text: str) -> Path:
    """An option type that refuses a hopeless path before the long work, not after it."""
    path = Path(text)
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} must name a file in a folder that exists")
    return path


def spare_input(source: Path, out: Path) -> None:
    if source.exists() and out.exists() and out.samefile(source):
        raise file_error(out, "is the input, and would be overwritten", fix="give another --out")


def plot_file(text: str) -> Path:
    if Path(text).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise argparse.ArgumentTypeError(f"{text!r} must end in .png, .svg or .pdf")
    return new_file(text)


def position(text: str) -> tuple[float, float]:
    latitude, _, longitude = text.partition(",")
    return within(float, -90, 90)(latitude), within(float, -180, 180)(longitude)
