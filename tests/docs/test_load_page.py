import re

from tests.docs.manual import block, changed

FIRST_FORECAST = block("load.md", "aerocell load generate")
PLAN = block("load.md", "aerocell plan")


def test_from_a_load_history_to_a_fleet_size(reader):
    briefly = {"--out": "--steps 20 --out", "--plot errors": "--no-training --plot errors"}
    output = reader.types(changed(FIRST_FORECAST, briefly))
    assert re.search(r"^model starter-load +\d", output, re.MULTILINE), output
    assert len((reader.folder / "tomorrow.csv").read_text().splitlines()) == 1 + 24 * 144
    output = reader.types(changed(PLAN, {"--minutes 20": "--minutes 6"}))
    assert "aircraft at the peak: 4;" in output
    assert re.search(r"default: [345] aircraft are the fewest", output), output
