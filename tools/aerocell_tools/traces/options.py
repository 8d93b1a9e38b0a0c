"""What a user can say about traces that the files themselves cannot."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    vehicle_column: str | None = None
