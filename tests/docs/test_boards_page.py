from aerocell.daemon.config import load_config
from tests.docs.manual import block, blocks, changed, elsewhere

PLAN = block("boards.md", "aerocell fleet init")
elsewhere("boards.md", "aerocell bundle", "tests/deploy/conftest.py: it needs a package index")
elsewhere("boards.md", "sha256sum", "tests/deploy/conftest.py: it needs a bundle")
elsewhere("boards.md", "ssh $board", "tests/deploy/test_board.py, without SSH: it needs systemd")


def test_a_plan_for_five_boards(reader):
    field = blocks("first-flight.md", "toml")[0]
    (reader.folder / "field.toml").write_text(
        changed(field, {"aircraft = 1": "aircraft = 5", "= 200": "= 600"})
    )
    reader.types(f"{PLAN}aerocelld keygen uav-5 uav-5; aerocell fleet add authority uav-5")
    config = load_config(reader.folder / "uav-5/aerocell.toml")
    assert (config.advertise, config.autopilot.system_id) == ("10.0.0.5:7600", 5)
