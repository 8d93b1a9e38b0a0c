import re

from tests.docs.manual import block, changed

DEMO = block("demo.md", "aerocell demo")


def test_the_demo_ends_by_itself_and_sums_up(reader):
    output = reader.types(changed(DEMO, {"--nodes 9": "--nodes 1 --seconds 1 --headless"}))
    assert re.search(r"^inside_area +True\nlost +none$", output, re.MULTILINE), output
