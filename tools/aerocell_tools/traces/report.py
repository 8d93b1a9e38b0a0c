"""What the reader has to tell about the rows that it dropped and the things that it assumed."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Report:
    rows: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # The first of each reason.
    layouts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
