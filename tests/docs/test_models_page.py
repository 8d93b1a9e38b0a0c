import re

import pytest

from tests.docs.manual import block, changed

FIRST_MODEL = block("models.md", "aerocell predict")
FEDERATE = block("models.md", "aerocell model federate")
OWN_MODEL = block("models.md", "aerocell model export")
REBUILD = block("model-cards.md", "CREDIT=")
FEW_CABS = "aerocell traces generate city.csv --minutes 120 --vehicles 30\n"


def test_a_first_model_and_a_federation(reader):
    briefly = {
        "--minutes 120": "--minutes 120 --vehicles 30",
        "--out": "--steps 20 --out",
        "--plot": "--no-training --plot",
    }
    output = reader.types(changed(FIRST_MODEL, briefly))
    assert re.search(r"^model starter( +\d+\.\d){5}", output, re.MULTILINE), output
    assert "warning" not in output
    assert (reader.folder / "next.csv").read_text().startswith("vehicle,time,lat,lon\n")
    output = reader.types(changed(FEDERATE, {"--rounds 20": "--rounds 1 --steps 2"}))
    assert re.search(r"^federated +\d", output, re.MULTILINE), output
    assert {"errors.png", "rounds.png"} < {each.name for each in reader.folder.iterdir()}


@pytest.mark.long
def test_a_model_of_ones_own(reader):
    pytest.importorskip("torch", reason="PyTorch is not installed")
    output = reader.types(FEW_CABS + OWN_MODEL)
    own_m, still_m = (
        float(re.search(rf"^{name} +(\d+\.\d)", output, re.MULTILINE)[1])
        for name in ("model", "stay put")
    )
    assert own_m < still_m


@pytest.mark.long
def test_the_shipped_models_can_be_rebuilt(reader):
    briefly = {"--until 2008-05-29": "--steps 20", "models/aerocell_models/": ""}
    reader.types(f"{FEW_CABS}CABS=city.csv\n{changed(REBUILD, briefly)}")
    for name in ("starter", "sf", "starter-load"):
        assert name in reader.types(f"aerocell model inspect {name}.bundle")
