from aerocell.daemon.config import load_config
from tests.docs.manual import blocks


def test_the_example_config_loads(tmp_path):
    path = tmp_path / "aerocell.toml"
    path.write_text(blocks("daemon.md", "toml")[0])
    assert load_config(path).roster == ("uav-1", "uav-2", "uav-3")
