"""Texts and images, which an encoder turns into features."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Media:
    """The rows of a raw view. It is indexed like a matrix: ``media[rows]``."""

    kind: Literal["text", "image"]
    values: list[str | np.ndarray]
    """Texts, or images: each the absolute path of a file, or an array of height × width (× 3 colours)."""
    bounds: np.ndarray | None = None
    """For a pooled view, row r is the mean of ``values[bounds[r]:bounds[r + 1]]``. Otherwise each value is a row."""

    def __len__(self) -> int:
        return len(self.values) if self.bounds is None else len(self.bounds) - 1

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        numbers = np.arange(len(self))[rows].tolist()
        if self.bounds is None:
            return type(self)(self.kind, [self.values[number] for number in numbers])
        return self.pooled([self.members(number) for number in numbers])

    def members(self, row: int) -> range:
        """The places in ``values`` of what makes up a row."""
        return range(row, row + 1) if self.bounds is None else range(self.bounds[row], self.bounds[row + 1])

    def pooled(self, members: list) -> Self:
        """A row for each list of places in ``values``."""
        values = [self.values[place] for places in members for place in places]
        return type(self)(self.kind, values, np.cumsum([0, *map(len, members)]))
