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
