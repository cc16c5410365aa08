"""What a study's folder holds about its data sets: ids, classes, groups and splits."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xmsearch.study.stored import Layout


class Layouts:
    """Each data set's layout is read when it is first needed, and once."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.known: dict[str, Layout | None] = {}

    def of(self, dataset: str) -> "Layout | None":
        """``None`` for a ledger of format 1, and for a record that has no folder."""
        if dataset not in self.known and self.folder:
            from xmsearch.study.stored import layout

            self.known[dataset] = layout(self.folder, dataset)
        return self.known.get(dataset)

    def missing(self, dataset: str) -> bool:
        """Whether the study has a folder, but one from before layouts were kept."""
        return self.folder is not None and self.of(dataset) is None
