"""Which item each row of a part's files belongs to: by its id, or by its position."""

from itertools import chain, combinations, pairwise

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.numbering import first_rows, renumber
from xmsearch.data.sources.entries import Entries, Entry
from xmsearch.data.sources.ids import counts_from, keys, look_up, refuse_other_order


class Join:
    """The items of one part, numbered in order of appearance. Views that are not paired share none."""

    def __init__(self, entries: Entries, *, paired: bool, notes: list[str]) -> None:
        self.views, self.paired, self.notes = entries.views, paired, notes
        self.items: dict[Entry, np.ndarray] = {}
        """For each view, the item of each row."""
        self._in_step = {view: [view] for view in self.views}
        """For each view, the tables that were matched with it by position."""
        _adopt_ids(entries, paired=paired)
        for together in [self.views] if paired else [[view] for view in self.views]:
            self._number(together)

    def __len__(self) -> int:
        return max((int(items.max()) + 1 for items in self.items.values()), default=0)

    @property
    def ids(self) -> np.ndarray | None:
        """Each item's id as the first view that has it spells it, where the study names ids for every item."""
        named = [view for view in self.views if view.named_ids is not None]
        if not named:
            return None
        items = np.concatenate([self.items[view] for view in named])
        numbers, first = np.unique(items, return_index=True)
        return np.concatenate([view.every_id[0] for view in named])[first] if len(numbers) == len(self) else None

    def items_of(self, entry: Entry) -> np.ndarray:
        """The item of each row of a table of labels, groups or roles; -1 for an id that no view has."""
        if entry.host is not None:
            return self.items[entry.host]
        served = [view for view in self.views if view.views[0] in entry.views]
        if len(served) > 1 and not self.paired:
            raise InputError(f"{entry.origin} cannot serve views that are not paired; give one for each view")
        if entry.named_ids is None:
            return self.items[self.match_by_position(entry, served)]
        named = [view for view in (self.views if self.paired else served) if view.named_ids is not None]
        if not named:
            raise InputError(f"{entry.origin} has an `id:` but {served[0].origin} has none to join it on")
        items = np.concatenate([self.items[view] for view in named])
        first = first_rows(items)
        places = look_up(entry.named_ids, np.concatenate([view.every_id[0] for view in named])[first])
        return np.where(places < 0, -1, items[first][places])

    def match_by_position(self, entry: Entry, views: list[Entry]) -> Entry:
        """The one of these views whose rows the table follows."""
        fitting = [view for view in views if len(view) == len(entry)]
        if not fitting:
            raise InputError(f"{entry.origin} has {len(entry)} samples but {views[0].origin} has {len(views[0])}")
        view = fitting[0]
        if not all(np.array_equal(self.items[view], self.items[other]) for other in fitting):
            raise InputError(
                f"the views list their ids in different orders, so {entry.origin} needs an `id:` column too, "
                "or the name of the view whose rows it follows"
            )
        for other in self._in_step[view]:
            if entry.source != other.source:
                refuse_other_order(entry.origin, entry.every_id, other.origin, other.every_id)
        self._in_step[view].append(entry)
        return view

    def _number(self, views: list[Entry]) -> None:
        start = len(self)
        named = [view for view in views if view.named_ids is not None]
        if named:
            every_key = np.array(list(chain.from_iterable(keys(*(view.every_id[0] for view in named)))))
            ends = np.cumsum([len(view) for view in named])
            self.items.update(zip(named, np.split(start + renumber(every_key), ends[:-1]), strict=True))
            self._check_overlap(named)
        else:
            self.items[views[0]] = start + np.arange(len(views[0]))
        for view in views:
            if view not in self.items:
                self.items[view] = self.items[self.match_by_position(view, named or views[:1])]
                if view.table.from_folder:
                    first = view.every_id[0][0]
                    self.notes.append(f"The files of {view.origin} are paired in name order, starting with {first}.")
        if not named and not all(view.table.from_folder for view in views):
            self.notes += filter(None, map(_other_order, views))

    def _check_overlap(self, named: list[Entry]) -> None:
        for view in named:
            count = len(np.unique(self.items[view]))
            if count < len(view):
                self.notes.append(f"{view.origin}: ids repeat, so its {len(view)} rows belong to {count} items.")
        for one, other in combinations(named, 2):
            if not np.isin(self.items[one], self.items[other]).any():
                raise InputError(
                    f"{one.origin} and {other.origin} share no id: one has {str(one.every_id[0][0])!r}, the other "
                    f"{str(other.every_id[0][0])!r}; if the rows are not pairs, say `paired: false`"
                )
            for view, lacking in ((one, other), (other, one)):
                alone = ~np.isin(self.items[view], self.items[lacking])
                if alone.any():
                    self.notes.append(
                        f"{lacking.origin} lacks {len(np.unique(self.items[view][alone]))} id(s) of {view.origin}, "
                        f"such as {str(view.every_id[0][alone.argmax()])!r}. Those items make no pair."
                    )


def _other_order(view: Entry) -> str:
    """Features that were computed over ``sorted(os.listdir(...))`` have 10.png before 2.png."""
    names = view.table.strings(0).tolist() if view.table.from_folder else []
    for before, after in pairwise(names):
        if before > after:
            return (
                f"In {view.origin}, {before} comes before {after}, unlike in Python's sorted(). "
                "If the other view's rows follow another order, give it an `id` column."
            )
    return ""


def _adopt_ids(entries: Entries, *, paired: bool) -> None:
    """Gives ids to a view for which the study names none, where other tables need them to be joined."""
    views = entries.views
    for place, view in enumerate(views):
        if view.named_ids is not None:
            continue
        partners = views if paired else []
        tables = [*partners, *(entry for entry in entries.annotations if view.views[0] in entry.views)]
        others = [table.named_ids for table in tables if table.named_ids is not None]
        if not others:
            continue
        if view.found_ids and (place == 0 or not paired or entries.items_by_view):
            view.named_ids = view.found_ids[0]
        elif paired and entries.items_by_view:
            view.named_ids = _row_numbers(view, others[0])


def _row_numbers(view: Entry, ids: np.ndarray) -> np.ndarray | None:
    """The view's row numbers, if another view's ids point at each of them. None if the two go row by row."""
    start = counts_from(ids)
    if start is not None and len(set(ids.tolist())) == len(view) and not view.table.shifted:
        return np.arange(start, start + len(view)).astype(str)
    if len(ids) != len(view):
        raise InputError(f"items: nothing says which item each row of view {view.views[0]!r} belongs to")
    return None
