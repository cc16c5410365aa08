"""Reads the user's views with their labels and groups, and brings their rows into one order."""

from dataclasses import dataclass, field, replace

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.library import TEXT_OPTIONS, Library
from xmsearch.data.readers.table import Table
from xmsearch.data.sources import columns as roles
from xmsearch.data.sources.collection import RawView
from xmsearch.data.sources.given import sides_from_words
from xmsearch.data.sources.ids import join, positions, refuse_other_order
from xmsearch.data.sources.orientation import orient, stated
from xmsearch.data.spec import DatasetSpec, FileSpec, PartSpec

_INHERITED = (*TEXT_OPTIONS, "samples", "id", "size")


@dataclass(eq=False)
class _Entry:
    """One reference in the study file, and what is known of it so far."""

    role: str
    """The ``RawView`` field that it fills."""
    views: list[str]
    spec: FileSpec
    table: Table
    picked: str
    host: "_Entry | None" = None
    """The view whose table this is a column of."""
    taken: set[int] = field(default_factory=set)
    named: np.ndarray | None = None
    """The id column that the study names."""
    found: list[np.ndarray] = field(default_factory=list)
    """The columns that look like ids."""
    beside: list["_Entry"] = field(default_factory=list)
    """The entries whose rows were paired with these by position."""

    @property
    def origin(self) -> str:
        return self.table.origin

    @property
    def joined(self) -> bool:
        return self.named is not None

    @property
    def every_id(self) -> list[np.ndarray]:
        return self.found if self.named is None else [self.named]

    @property
    def ids(self) -> np.ndarray | None:
        return next(iter(self.every_id), None)


@dataclass(frozen=True)
class Part:
    views: dict[str, RawView]
    paired: bool
    ids: np.ndarray | None
    """The named ids, in the order of the rows."""
    headers: dict[str, list[str] | int]
    """The names, or else the number, of each view's features and of the label columns."""

    def feature_names(self, view: str) -> tuple[str, ...]:
        """Empty unless every feature has a name of its own."""
        header = self.headers[f"view {view!r}"]
        return tuple(header) if isinstance(header, list) and len(set(header)) == len(header) else ()


class PartReader:
    def __init__(self, spec: DatasetSpec, library: Library, notes: list[str]) -> None:
        self.spec, self.library, self.notes = spec, library, notes
        self.reordered = False

    def read(self, part: PartSpec) -> Part:
        views = [self._open("features", [name], part.files[name]) for name in self.spec.view_names]
        extras = [self._extra(role, names, file, views) for role, names, file in self._annotations(part)]
        labels = [entry for entry in extras if entry.role == "labels"]
        apart = len(labels) == len(views) and self.spec.paired is not True
        if self.spec.paired is False and not apart:
            raise InputError("`paired: false` needs labels for each view, as in `labels: {image: a.csv, text: b.csv}`")
        self._orient(views, extras, apart=apart)
        self._identify(views, extras)
        blocks = {entry: self._features(entry) for entry in views}
        values = {entry: self._values(entry) for entry in extras}
        paired = not apart or self._looks_paired(views, labels, values)
        if not paired and (shared := [entry for entry in extras if len(entry.views) > 1]):
            raise InputError(f"{shared[0].spec.file} cannot serve views that are not paired; give one for each view")
        raw = {}
        for entry, block in blocks.items():
            name, anchor = entry.views[0], views[0] if paired else entry
            features = block.features[self._rows(entry, anchor, exact=True)]
            # A view with no label column of its own takes another's.
            nearest = {extra.role: extra for extra in [*labels[:1], *(one for one in extras if name in one.views)]}
            fields = {role: values[extra][self._rows(extra, anchor)] for role, extra in nearest.items()}
            raw[name] = RawView(features, **fields)
            roles.refuse_leak(replace(block, features=features), fields.get("labels"))
        if paired:
            _refuse_other_labels(raw)
        return Part(raw, paired, views[0].ids if paired and views[0].joined else None, self._headers(blocks, labels))

    def _headers(self, blocks: dict[_Entry, roles.Block], labels: list[_Entry]) -> dict[str, list[str] | int]:
        headers = {f"view {entry.views[0]!r}": _header(entry.table, block.columns) for entry, block in blocks.items()}
        for entry in labels:
            # Named indicator columns are matched by name; unnamed ones only by their place.
            if isinstance(width := _header(entry.table, self._columns(entry)), int):
                headers["the labels"] = width
        return headers

    def _annotations(self, part: PartSpec) -> list[tuple[str, list[str], FileSpec]]:
        names, found = self.spec.view_names, []
        inline = {name: file for name, file in part.files.items() if file.label is not None}
        if inline and part.labels is not None:
            raise InputError(f"view {next(iter(inline))!r} has a `label:` column and there are `labels:` too; keep one")
        for name, file in inline.items():
            options = {"columns": [file.label], "drop": [], "label": None}
            found.append(("labels", [name], file.model_copy(update=options)))
        column = self.spec.split.column if self.spec.split else None
        for role, given in (("labels", part.labels), ("groups", part.groups), ("sides", column)):
            if isinstance(given, dict):
                found += [(role, [name], given[name]) for name in names]
            elif given is not None:
                found.append((role, names, given))
        return found

    def _open(self, role: str, views: list[str], file: FileSpec) -> _Entry:
        table, picked = self.library.open(file)
        return _Entry(role, views, file, stated(table, file), picked)

    def _extra(self, role: str, names: list[str], file: FileSpec, views: list[_Entry]) -> _Entry:
        """Labels, groups or sides. A column of a view's own table is read as that view is, and is no feature."""
        if file.label is not None:
            file = file.model_copy(update={"columns": [file.label]})
        hosts = [view for view in views if self.library.identity(view.spec) == self.library.identity(file)]
        if not hosts:
            return self._open(role, names, file)
        host = next((view for view in hosts if view.views == names), hosts[0])
        entry = self._open(role, names, file.model_copy(update={key: getattr(host.spec, key) for key in _INHERITED}))
        if roles.chosen_columns(entry.table, entry.spec, entry.picked) is None:
            if not entry.table.images:
                raise InputError(f"{file.file} is a view too; name the column that holds the {role}")
            entry.picked = "folder"
        entry.host = host
        for view in hosts:
            view.taken.update(self._columns(entry))
        return entry

    def _id_key(self, entry: _Entry) -> int | str | None:
        """The data set's ``id:`` is for every table that has such a column, and for every folder of images."""
        if entry.spec.id is not None or self.spec.id is None:
            return entry.spec.id
        if entry.table.images:
            return "name"
        plain = entry.table.width == 1 or (entry.table.names is None and entry.table.lines is None)
        return None if plain else self.spec.id

    def _orient(self, views: list[_Entry], extras: list[_Entry], *, apart: bool) -> None:
        free = [entry for entry in extras if entry.host is None and self._id_key(entry) is None]
        for group in [[view] for view in views] if apart else [views]:
            if all(self._id_key(view) is not None for view in group):
                group = group[:1]  # the join reports unequal counts, by id
            entries = group + [entry for entry in free if group[0].views[0] in entry.views or not apart]
            fixed = [
                bool(entry.spec.samples or entry.taken or entry.picked or entry.spec.drop)
                or isinstance(entry.spec.columns, list)
                or self._id_key(entry) is not None
                for entry in entries
            ]
            if len(entries) > 1:
                tables = orient([entry.table for entry in entries], fixed, len(group), self.notes)
                for entry, table in zip(entries, tables, strict=True):
                    entry.table = table

    def _identify(self, views: list[_Entry], extras: list[_Entry]) -> None:
        for entry in (*views, *extras):
            if (key := self._id_key(entry)) is not None:
                column = entry.table.find(key)
                entry.named = roles.names_of(entry.table, column, "ids")
                entry.taken.add(column)
                positions(entry.origin, entry.named)
        if self.spec.id is not None and not any(view.joined for view in views):
            raise InputError(f"`id: {self.spec.id}` names a column, but no view is a table with columns")

    def _features(self, entry: _Entry) -> roles.Block:
        block = roles.features_of(entry.table, entry.spec, entry.picked, taken=entry.taken, notes=self.notes)
        entry.found = block.ids
        return block

    def _columns(self, entry: _Entry) -> list[int]:
        """The columns of a table of labels, groups or sides. Finds its ids on the way."""
        table = entry.table
        chosen = roles.chosen_columns(table, entry.spec, entry.picked)
        skipped = {*entry.taken, *(column for key in entry.spec.drop for column in table.select(key))}
        if entry.host is None:
            # The last column is left alone: with one sample a class, labels look like an index.
            index = roles.spare_index_columns(table, skipped, chosen)
            entry.found = roles.row_ids(table, index)
            skipped.update(index)
        return chosen or [column for column in range(table.width) if column not in skipped]

    def _values(self, entry: _Entry) -> np.ndarray:
        table, columns = entry.table, self._columns(entry)
        self.notes.extend(table.notes)
        if entry.role == "labels":
            values = roles.labels_of(table, columns, entry.spec.label_separator)
        elif len(columns) == 1:
            values = roles.names_of(table, columns[0], "groups" if entry.role == "groups" else "the split's values")
        else:
            raise InputError(f"{entry.origin} has {len(columns)} columns where one is needed; pick it with `columns:`")
        missing = [row for row, value in enumerate(values.tolist()) if not value]
        if missing and not (entry.role == "labels" and self.spec.skip_unlabelled):
            advice = "; `skip_unlabelled: true` leaves them out" if entry.role == "labels" else ""
            raise InputError(
                f"{entry.spec.file} has {len(missing)} empty value(s), first at {table.where(missing[0])}{advice}"
            )
        return sides_from_words(entry.spec.file, values) if entry.role == "sides" else values

    def _looks_paired(self, views: list[_Entry], labels: list[_Entry], values: dict[_Entry, np.ndarray]) -> bool:
        """Views with labels of their own are pairs if they are joined on ids, or if the labels agree row by row."""
        if self.spec.paired is False:
            return False
        if all(view.joined for view in views):
            return True
        same = all(np.array_equal(values[labels[0]], values[other]) for other in labels[1:])
        if same:
            self.notes.append("The views' labels agree row by row, so rows are taken as pairs (see `paired:`).")
        elif len({len(view.table) for view in views}) == 1:
            for view in views[1:]:
                self._rows(view, views[0])
            self.notes.append("The views' labels differ row by row, so the views are taken as unpaired.")
        return same

    def _rows(self, entry: _Entry, anchor: _Entry, *, exact: bool = False) -> np.ndarray | slice:
        """The rows of ``entry`` in the order of the ``anchor`` view."""
        entry = entry.host or entry
        if entry is anchor:
            return slice(None)
        if entry.joined and anchor.ids is not None and entry.ids is not None:
            if exact:
                join(anchor.origin, anchor.ids, entry.origin, entry.ids)
            rows = join(entry.origin, entry.ids, anchor.origin, anchor.ids)
            self.reordered = self.reordered or (exact and not np.array_equal(rows, np.arange(len(rows))))
            return rows
        if entry.joined and entry.role != "features":
            raise InputError(f"{entry.origin} has an `id:` but {anchor.origin} has none to join it on")
        if len(entry.table) != len(anchor.table):
            raise InputError(
                f"{entry.origin} has {len(entry.table)} samples but {anchor.origin} has {len(anchor.table)}"
            )
        if self.reordered:
            raise InputError(
                f"the views list their ids in different orders, so {entry.origin} needs an `id:` column too"
            )
        if entry not in anchor.beside:
            for other in (anchor, *anchor.beside):
                if self.library.identity(entry.spec) != self.library.identity(other.spec):
                    refuse_other_order(entry.origin, entry.every_id, other.origin, other.every_id)
            anchor.beside.append(entry)
        if exact and entry.table.images and entry.ids is not None:
            self.notes.append(f"The images of {entry.origin} are paired in name order, starting with {entry.ids[0]}.")
        return slice(None)


def _header(table: Table, columns: list[int]) -> list[str] | int:
    names = [table.name(column) or "" for column in columns]
    return names if all(names) and not table.images and not all(map(str.isdigit, names)) else len(columns)


def _refuse_other_labels(views: dict[str, RawView]) -> None:
    (first, one), *others = views.items()
    for name, other in others:
        for role in ("labels", "groups"):
            mine, theirs = getattr(one, role), getattr(other, role)
            if mine is not None and (differ := mine != theirs).any():
                raise InputError(
                    f"pair {differ.argmax() + 1} has different {role} in views {first!r} and {name!r}; "
                    "if the rows are not pairs, say `paired: false`"
                )
