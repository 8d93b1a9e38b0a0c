import shlex

from tests.docs.manual import block

FIRST_LOOK = block("traces.md", "aerocell traces generate")
OPTIONS = block("traces.md", "--vehicle-column Wagen")
FROM_PYTHON = block("traces.md", "read_traces", "python")


def test_a_first_look_and_reading_from_python(reader):
    output = reader.types(f"{FIRST_LOOK}python -c {shlex.quote(FROM_PYTHON)}")
    assert "vehicles  200" in output
    assert output.splitlines()[-1].startswith("cab00000 ")
    assert (reader.folder / "city.png").stat().st_size


def test_options_say_what_the_files_cannot(reader):
    (reader.folder / "fcd.xml").write_text(
        '<fcd-export><timestep time="5"><vehicle id="a" x="10" y="20"/></timestep></fcd-export>'
    )
    (reader.folder / "fahrten.csv").write_text(
        "Wagen;Zeit;Breite;Länge\nB 1;13.01.2025 09:30:00;52,52;13,40\n", "utf-8"
    )
    output = reader.types(OPTIONS)
    assert "2025-01-06T08:00:05Z" in output
    assert "2025-01-13T08:30:00Z" in output
