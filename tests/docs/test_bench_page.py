from tests.docs.manual import block

SURVEY = block("bench.md", "aerocell bench survey")


def test_the_survey_prints_the_rows_that_are_named(reader):
    rows = [line for line in reader.types(SURVEY).splitlines() if line.startswith("| `")]
    assert [row.split("`")[1] for row in rows] == ["fleet init", "traces inspect:csv"]
