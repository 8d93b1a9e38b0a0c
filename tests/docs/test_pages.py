"""The manual's links lead somewhere, and no command in it escapes the tests."""

import importlib
import re
from pathlib import Path

import pytest

from tests.docs.manual import PAGES, accounted_for, blocks

PROGRAMS = "aerocelld?|make|pip|pytest|docker|kubectl|grpcurl|sudo|gdalwarp|python3?"


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


@pytest.mark.parametrize("page", PAGES)
def test_every_block_of_commands_is_accounted_for(page):
    for module in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(f"tests.docs.{module.stem}")
    assert [each for each in blocks(page) if (page, each) not in accounted_for] == []
    prose = re.sub(r"^```.*?^```", "", PAGES[page].read_text(), flags=re.DOTALL | re.MULTILINE)
    assert re.findall(rf"^    (?:{PROGRAMS}) .*", prose, re.MULTILINE) == [], "use a ```sh block"
