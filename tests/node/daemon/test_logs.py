import json
import subprocess
import sys

SCRIPT = """
import logging
from aerocell.daemon.logs import start_logging
start_logging("info")
for _ in range(5000):
    logging.warning("a peer said %s", "\\x1b[2J\\nforged" * 1000)
"""


def test_a_repeated_error_neither_floods_the_log_nor_forges_lines():
    log = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True).stderr
    lines = log.splitlines()
    assert 0 < len(lines) < 50
    assert all("WARNING a peer said" in line and len(line) < 2000 for line in lines)
    assert "\x1b" not in log


FAILING = """
import logging, os, sys
from aerocell.daemon.logs import start_logging
stream = os.fstat(2)
os.environ["JOURNAL_STREAM"] = f"{stream.st_dev}:{stream.st_ino + int(sys.argv[2])}"
start_logging("info", sys.argv[1])
logging.getLogger("aerocell.x").warning('a "peer"\\n<0>forged')
logging.error("failed", exc_info=ValueError("why"))
"""


def lines_of(style, *, journal):
    command = [sys.executable, "-c", FAILING, style, str(int(not journal))]
    return subprocess.run(command, capture_output=True, text=True).stderr.splitlines()


def test_json_has_one_object_a_line():
    warning, error = map(json.loads, lines_of("json", journal=False))
    assert (warning["level"], warning["logger"]) == ("warning", "aerocell.x")
    assert warning["time"].endswith("+00:00")
    assert error["message"] == "failed\nValueError: why"


def test_only_the_journal_gets_priorities():
    assert [line[:3] for line in lines_of("text", journal=True)] == ["<4>", "<3>", "<3>"]
    assert " WARNING " in lines_of("text", journal=False)[0]
