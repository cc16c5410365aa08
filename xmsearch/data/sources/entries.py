"""Opens the files of one part, turns their samples into rows, and finds their id columns."""

from dataclasses import dataclass, field

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.library import TEXT_OPTIONS, Library
from xmsearch.data.readers.table import Table
from xmsearch.data.sources import columns
from xmsearch.data.sources.names import names_of
from xmsearch.data.sources.orientation import orient, settle_gaps, stated, turn_by_ids
from xmsearch.data.spec import DatasetSpec, FileSpec, PartSpec

_INHERITED = (*TEXT_OPTIONS, "samples", "id", "size", "encoder", "text")
"""The options that say how a table is read, which a column of a view's own table takes from that view."""


@dataclass(eq=False)
class Entry:
    """One reference in the study file, and what is known of it so far."""

    holds: str
    """``features``, ``items``, ``labels``, ``groups`` or ``roles``."""
    views: list[str]
    """The names of the views that it serves."""
    spec: FileSpec
    table: Table
    picked: str
    """The column that follows the colon of the reference."""
    source: object
    """Equal for references to the same table."""
    host: "Entry | None" = None
    """The view whose table this is a column of."""
    taken: set[int] = field(default_factory=set)
    """The columns that hold ids, or that other entries use."""
    named_ids: np.ndarray | None = None
    """The ids that the study names."""
    found_ids: list[np.ndarray] = field(default_factory=list)
    """The columns that look like ids, the most telling first."""

    def __len__(self) -> int:
        return len(self.table)

    @property
    def origin(self) -> str:
        return self.table.origin

    @property
    def every_id(self) -> list[np.ndarray]:
        return self.found_ids if self.named_ids is None else [self.named_ids]

    def value_columns(self) -> list[int]:
        """The columns to read from a table that is no view. Its ids are found on the way."""
        chosen = columns.chosen_columns(self.table, self.spec, self.picked)
        skipped = {*self.taken, *(column for key in self.spec.drop for column in self.table.select(key))}
        if self.host is None:
            index = columns.spare_index_columns(self.table, skipped, chosen)
            self.found_ids = columns.row_ids(self.table, index)
            skipped.update(index)
        return chosen or [column for column in range(self.table.width) if column not in skipped]


@dataclass(frozen=True)
class Entries:
    views: list[Entry]
    annotations: list[Entry]
    """The tables of items, labels, groups and roles."""

    def holding(self, what: str) -> list[Entry]:
        return [entry for entry in self.annotations if entry.holds == what]

    @property
    def labelled_apart(self) -> bool:
        """Whether every view has labels of its own."""
        return len(self.holding("labels")) == len(self.views)

    @property
    def items_by_view(self) -> bool:
        return any(len(entry.views) == 1 for entry in self.holding("items"))


def open_entries(spec: DatasetSpec, part: PartSpec, library: Library, notes: list[str]) -> Entries:
    views = [_open(library, "features", [name], part.files[name]) for name in spec.view_names]
    entries = Entries(views, [_annotation(library, *reference, views) for reference in _references(spec, part)])
    for file in filter(None, (spec.split.train, spec.split.test) if spec.split else ()):
        _take_mask(library, file, views)
    if spec.paired is False and not entries.labelled_apart:
        raise InputError("`paired: false` needs labels for each view, as in `labels: {image: a.csv, text: b.csv}`")
    _turn_by_ids(spec, entries, notes)
    for group in _in_step(spec, entries):
        _orient(spec, group, notes)
    by_position = [view.table for view in views if _id_column(spec, view) is None and not entries.items_by_view]
    if entries.labelled_apart and spec.paired is None and len(set(map(len, by_position))) == 1:
        settle_gaps(by_position, [])  # views with labels of their own may yet turn out to be pairs
    for entry in (*views, *entries.annotations):
        if (key := _id_column(spec, entry)) is not None:
            column = entry.table.find(key)
            entry.named_ids = names_of(entry.table, column, "ids")
            entry.taken.add(column)
            if (empty := entry.named_ids == "").any():
                raise InputError(f"{entry.origin}: {entry.table.where(int(empty.argmax()))} has no id")
    if spec.id is not None and not entries.holding("items") and all(view.named_ids is None for view in views):
        raise InputError(f"`id: {spec.id}` names a column, but no view is a table with columns")
    return entries


def _references(spec: DatasetSpec, part: PartSpec) -> list[tuple[str, list[str], FileSpec]]:
    """What each annotation holds, the views that it serves, and its file."""
    references = []
    for name, file in part.files.items():
        if file.label is not None:
            if part.labels is not None:
                raise InputError(f"view {name!r} has a `label:` column and there are `labels:` too; keep one")
            references.append(("labels", [name], file.model_copy(update={"drop": []})))
    annotations = part.annotations
    if spec.split and spec.split.column:
        annotations["roles"] = spec.split.column
    for holds, given in annotations.items():
        if isinstance(given, dict):
            references += [(holds, [name], given[name]) for name in spec.view_names if name in given]
        else:
            references.append((holds, spec.view_names, given))
    return references


def _open(library: Library, holds: str, names: list[str], file: FileSpec) -> Entry:
    table, picked = library.open(file)
    return Entry(holds, names, file, stated(table, file), picked, library.identity(file))


def _annotation(library: Library, holds: str, names: list[str], file: FileSpec, views: list[Entry]) -> Entry:
    """A column of a view's own table is read as that view is, and is no feature."""
    is_inline = file.label is not None
    if is_inline:
        file = file.model_copy(update={"columns": [file.label], "label": None})
    hosts = [view for view in views if view.source == library.identity(file)]
    if not hosts:
        return _open(library, holds, names, file)
    host = next((view for view in hosts if view.views == names), hosts[0])
    entry = _open(library, holds, names, file.model_copy(update={key: getattr(host.spec, key) for key in _INHERITED}))
    if is_inline:
        entry.picked = ""
    if columns.chosen_columns(entry.table, entry.spec, entry.picked) is None:
        if not entry.table.from_folder:
            raise InputError(f"{file.file} is a view too; name the column that holds the {holds}")
        entry.picked = "name" if holds == "items" else "folder"
    entry.host = host
    for view in hosts:
        view.taken.update(entry.value_columns())
    return entry


def _take_mask(library: Library, file: FileSpec, views: list[Entry]) -> None:
    """A column of a view's own table that marks the training or test rows is no feature."""
    for view in views:
        if view.source == library.identity(file):
            view.taken.update(columns.chosen_columns(view.table, file, library.open(file)[1]) or ())


def _id_column(spec: DatasetSpec, entry: Entry) -> int | str | None:
    """The data set's ``id:`` is for every table that has columns, and for every folder."""
    if entry.holds == "items":
        return None
    if entry.spec.id is not None or spec.id is None:
        return entry.spec.id
    if entry.table.from_folder:
        return "name"
    plain = entry.table.width == 1 or (entry.table.names is None and entry.table.lines is None)
    return None if plain else spec.id


def _turn_by_ids(spec: DatasetSpec, entries: Entries, notes: list[str]) -> None:
    joined = [entry for entry in (*entries.views, *entries.annotations) if entry.host is None]
    keys = {entry: key for entry in joined if (key := _id_column(spec, entry)) is not None}
    for entry, key in keys.items():
        if not (entry.spec.samples or entry.taken or entry.picked or entries.labelled_apart):
            others = [other.table for other in keys if other is not entry]
            entry.table = turn_by_ids(entry.table, key, others, notes)


def _in_step(spec: DatasetSpec, entries: Entries) -> list[list[Entry]]:
    """The sets of tables that are matched by position, and so have one number of samples. Views come first."""
    views = entries.views
    by_position = [entry for entry in entries.annotations if entry.host is None and _id_column(spec, entry) is None]
    joined = all(_id_column(spec, view) is not None for view in views)
    if not (joined or entries.items_by_view or (entries.labelled_apart and not spec.paired)):
        return [views + by_position]
    groups = {view: [view] for view in views}
    for entry in by_position:
        served = [view for view in views if view.views[0] in entry.views]
        groups[min(served, key=lambda view: _misfit(entry.table, view.table))].append(entry)
    return list(groups.values())


def _misfit(table: Table, view: Table) -> int:
    """0 if a table has the view's number of rows, 1 if it may have once it is turned or loses a header, else 2."""
    if len(table) == len(view):
        return 0
    return 1 if {len(table), len(table) - 1, table.width} & {len(view), view.width} - {1} else 2


def _orient(spec: DatasetSpec, group: list[Entry], notes: list[str]) -> None:
    if len(group) == 1:
        return
    fixed = [
        bool(entry.spec.samples or entry.taken or entry.picked or entry.spec.drop)
        or isinstance(entry.spec.columns, list)
        or _id_column(spec, entry) is not None
        for entry in group
    ]
    n_views = sum(entry.holds == "features" for entry in group)
    tables = orient([entry.table for entry in group], fixed, n_views, notes)
    for entry, table in zip(group, tables, strict=True):
        entry.table = table
