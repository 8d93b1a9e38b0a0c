"""One reader of vehicle traces for every command."""

from aerocell_tools.traces.options import ReadOptions
from aerocell_tools.traces.reader import Traces, read_traces

__all__ = ["ReadOptions", "Traces", "read_traces"]
