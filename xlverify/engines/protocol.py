"""What a spreadsheet engine must do. Engines know cells, and nothing of regression."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from xlverify.workbook.area import Area, Grid

Edits = Mapping[Area, Grid]

# The relative error of a number written with 15 significant digits.
FIFTEEN_DIGITS = 5e-15


class Calculation(NamedTuple):
    """A calculated workbook. It may be read until the next one is asked for."""

    program: str
    read: Callable[[Area], Grid]
    # How much the engine's reported numbers may differ from those that it calculated with.
    precision: float = 0.0


class Engine(Protocol):
    def __call__(self, path: Path, edits: Sequence[Edits], /) -> Iterator[Calculation]:
        """Calculate the file after each set of edits in turn, on a copy. No edits means the file as it is."""
