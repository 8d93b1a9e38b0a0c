import pytest

from aerocell_tools.traces import ReadOptions, read_traces


@pytest.fixture
def write(tmp_path):
    def write(content, name="t.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    """Read text as a file, and check that every row is accounted for."""

    def read(content, name="t.csv", **options):
        traces = read_traces(write(content, name), ReadOptions(**options))
        assert traces.rows == len(traces.fixes) + sum(traces.dropped.values())
        return traces

    return read


@pytest.fixture
def listed():
    """Traces as (name, time, latitude, longitude) tuples."""

    def listed(traces):
        return [
            (traces.names[vehicle], round(time_s, 3), round(lat, 6), round(lon, 6))
            for vehicle, time_s, lat, lon in zip(
                *(column.tolist() for column in vars(traces.fixes).values()), strict=True
            )
        ]

    return listed
