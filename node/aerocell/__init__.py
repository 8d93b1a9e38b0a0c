"""Everything that runs on board an aircraft."""

import os

# Both are read once, when onnxruntime and numpy load. An aircraft phones nobody, and small
# matrices gain nothing from threads that compete with the flight loop.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
