"""Everything that runs on board an aircraft."""

import os

# These are read once, when the libraries load. An aircraft phones nobody, and small
# matrices gain nothing from threads that compete with the flight loop.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# We report failed connections ourselves, and gRPC would do so again for every attempt.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
