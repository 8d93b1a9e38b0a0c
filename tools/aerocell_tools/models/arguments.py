"""Options that the commands which use models share."""

import argparse
from pathlib import Path

from aerocell.errors import file_error
from aerocell.predictor.bundle import SHIPPED
from aerocell.predictor.session import PROVIDERS
from aerocell_tools.options import within

MODEL_HELP = f"a bundle file or a shipped model: {', '.join(SHIPPED)}"


def add_model_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="starter", help=f"{MODEL_HELP} (default: starter)")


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
