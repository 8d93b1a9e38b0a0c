import re

from aerocell_tools.fleet.local import free_addresses
from tests.docs.manual import block, changed

FIRST_FLEET = block("fleet.md", "aerocell replay")


def test_a_first_fleet(reader):
    [address] = free_addresses(1)
    script = changed(FIRST_FLEET, {"127.0.0.1:760": address[:-1]})
    output = reader.types(script, patient_with="aerocell (replay|ledger)")
    assert "The fleet accepted" in output
    assert re.search(r"uav-\d +\d+ +0\.\d+ ", output), output
