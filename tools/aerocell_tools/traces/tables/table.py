"""What is known of a table before it is read in full."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

from aerocell.errors import UserError, file_error
from aerocell_tools.traces.tables.sources import Source

SAMPLE_ROWS = 100
BLANKS = {"", "na", "n/a", "nan", "nat", "null", "none", "nil", "-", "\\n", "#n/a", "<na>"}


class OtherContent(UserError):
    """The file holds something else than was sought. In a folder it can be passed over."""

    @classmethod
    def at(cls, label: str, cause: str, *, fix: str, line: int | None = None) -> "OtherContent":
        return cls(file_error(label, cause, fix=fix, line=line).cause, fix)


class Kind(Enum):
    TEXT = "text"
    NUMBER = "number"
    LOCAL_TIME = "local time"
    UTC_TIME = "UTC time"


@dataclass(frozen=True)
class Column:
    name: str  # Empty where the file gives none.
    sql: str
    kind: Kind = Kind.TEXT

    @property
    def text_sql(self) -> str:
        return self.sql if self.kind is Kind.TEXT else f"CAST({self.sql} AS VARCHAR)"


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    lines_before_data: int
    encoding: str = "utf-8"
    padded: bool = False  # Cells are set apart by runs of spaces.


@dataclass(frozen=True)
class Table:
    source: Source
    columns: tuple[Column, ...]
    sample: list[list[str]]  # The first rows, each with one cell per column.
    dialect: Dialect | None  # None for Parquet.
    has_own_lines: bool = True  # False if it was made from a file of another format.

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def cells(self, column: int) -> list[str]:
        """The sample's values, less blanks."""
        return [row[column] for row in self.sample if not is_blank(row[column])]


def is_blank(text: str) -> bool:
    return text.strip().lower() in BLANKS


def mostly(pattern: str, cells: Sequence[str]) -> bool:
    matches = re.compile(pattern).fullmatch
    return 2 * sum(matches(cell) is not None for cell in cells) > len(cells)


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """`Vehicle ID`, `vehicleId` and `vehicle_id (text)` all give `vehicle`, `id`."""
    without_unit = re.sub(r"(?<=\S)\s*[(\[].*", "", name)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", without_unit)
    return tuple(re.findall(r"[^\W_]+", spaced.lower()))


def columns_like(names: Sequence[str], patterns: Sequence[str]) -> list[int]:
    """The columns that match the first pattern that any matches. Words are joined by spaces."""
    spelt = [" ".join(words_of(name)) for name in names]
    for pattern in patterns:
        if found := [at for at, name in enumerate(spelt) if re.fullmatch(pattern, name)]:
            return found
    return []


def columns_called(names: Sequence[str], wanted: str) -> list[int]:
    """The columns that a user means by a name, in any case, or by a number from 1."""
    for spell in (str, str.casefold):
        if found := [at for at, name in enumerate(names) if spell(name) == spell(wanted.strip())]:
            return found
    return [int(wanted) - 1] if wanted.isdecimal() and 0 < int(wanted) <= len(names) else []


def printable(text: str, length_max: int = 60) -> str:
    """A file's text, made fit for a terminal."""
    shown = "".join(letter if letter.isprintable() else "?" for letter in text[:length_max])
    return shown + "..." * (len(text) > length_max)
