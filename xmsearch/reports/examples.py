"""The page of examples: single queries, with what they retrieved. It shows the user's data, so it is a file apart."""

from collections.abc import Iterator, Sequence
from io import BytesIO

import numpy as np

from xmsearch.core.dataset import View
from xmsearch.core.errors import XmsearchError
from xmsearch.core.media import Media
from xmsearch.core.sampling import fixed_order
from xmsearch.reports import wording
from xmsearch.reports.document import Block, Card, Example, Section
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.queries import Queries, ids_of, labels_of, queries_of

QUERIES = 3
"""Of each kind, in each direction."""
RESULTS = 5
THUMBNAIL = 160
LONGEST_TEXT = 240


def examples(title: str, boards: Sequence[Leaderboard]) -> Section | None:
    """``None`` if no run has kept its rankings."""
    sections: list[Block] = [section for board in boards for section in _of_board(board)]
    return Section(f"{title}: examples", sections) if sections else None


def _of_board(board: Leaderboard) -> Iterator[Section]:
    best, *others = board.standings(board.main)[0].ranked or [""]
    runs = queries_of(board.series[best]) if best else []
    rivals = queries_of(board.series[others[0]]) if others else []
    for queries in [each for each in runs if each.run is runs[0].run]:
        rival = next((each for each in rivals if each.test_set == queries.test_set), None)
        methods = {best: queries} | ({others[0]: rival} if rival else {})
        if blocks := list(_of_direction(methods, board.main[1], board.sign(board.main[1]))):
            yield Section(f"{board.name}: {queries.direction}", blocks)


def _of_direction(methods: dict[str, Queries], metric: str, sign: int) -> Iterator[Block]:
    (best, queries), *rival = methods.items()
    merit = sign * queries.values(metric)
    order = np.argsort(-merit, kind="stable")[: np.count_nonzero(~np.isnan(merit))]
    if not order.size:
        return
    kinds = {f"The best queries of {best}": (_varied(queries, order), [best])}
    kinds[f"The worst queries of {best}"] = _varied(queries, order[::-1]), [best]
    for label, other in rival:
        lead = merit - sign * other.values(metric)
        order = np.argsort(-lead, kind="stable")
        kinds[f"Where {best} is furthest ahead of {label}"] = _varied(queries, order[lead[order] > 0]), list(methods)
        behind = order[lead[order] < 0][::-1]
        kinds[f"Where {label} is furthest ahead of {best}"] = _varied(queries, behind), list(methods)

    results = {}
    for label, each in methods.items():
        results[label] = _retrieved(
            each, [place for places, shown in kinds.values() if label in shown for place in places]
        )
    yield f"From repeat {queries.run.repeat}. Each query is followed by its first results; ✓ marks a relevant one."
    for title, (places, shown) in kinds.items():
        found: list[Block] = []
        for place in places:
            example = Example(_card(queries, queries.view, queries.rows[place]), {})
            for label in shown:
                score = wording.score(methods[label].values(metric)[place], digits=wording.decimals(metric))
                heading = f"{label}: {wording.metric(metric)} {score}"
                example.results[heading] = _cards(methods[label], place, results[label][place])
            found.append(example)
        if found:
            yield Section(title, found)


def _varied(queries: Queries, order: np.ndarray) -> list[int]:
    """The first few places, but no two of one item: its captions would tell the same story."""
    _, firsts = np.unique(queries.view.items[queries.rows[order]], return_index=True)
    return order[np.sort(firsts)[:QUERIES]].tolist()


def _retrieved(queries: Queries, places: list[int]) -> dict[int, np.ndarray]:
    """By query, the gallery rows that it ranks first. Just one, if the run's scores were too large to keep."""
    found: dict[int, np.ndarray] = {}
    try:
        for start, scores in queries.score_blocks() if places else ():
            for place in places:
                if start <= place < start + len(scores):
                    shuffled = fixed_order(scores.shape[1])  # so that ties do not follow the order of the classes
                    order = shuffled[np.argsort(-scores[place - start, shuffled].astype(float), kind="stable")]
                    found[place] = queries.gallery_rows[order[:RESULTS]]
            if len(found) == len(set(places)):
                break
    except XmsearchError:
        first = queries.first_rows()
        return {place: np.empty(0, int) if first is None else first[place : place + 1] for place in places}
    return found


def _cards(queries: Queries, place: int, rows: np.ndarray) -> list[Card]:
    relevant = queries.relevant(place, rows).tolist()
    return [_card(queries, queries.gallery_view, row, hit) for row, hit in zip(rows.tolist(), relevant, strict=True)]


def _card(queries: Queries, view: View, row: int, relevant: bool | None = None) -> Card:
    rows = np.array([row])
    name = f"row {view.places_of(rows)[0]}" if view.ids is None else ids_of(view, rows)[0]
    card = Card(name, wording.cut(labels_of(queries.dataset, view, rows)[0] or "", 80), relevant)
    if isinstance(media := view.features, Media):
        first, *pooled = media.members(row)
        if media.kind == "text":
            card.text = wording.cut(str(media.values[first]), LONGEST_TEXT)
        else:
            card.picture = _thumbnail(media.values[first])
            card.text = "" if card.picture else "(the image cannot be read now)"
        if pooled:
            card.text += f" (pooled with {len(pooled)} more)"
    return card


def _thumbnail(value: str | np.ndarray) -> bytes:
    """As JPEG. Empty if the file has gone or changed since the study ran."""
    from xmsearch.core.pictures import open_rgb

    try:
        image = open_rgb(value)
    except (XmsearchError, OSError):
        return b""
    image.thumbnail((THUMBNAIL, THUMBNAIL))
    jpeg = BytesIO()
    image.save(jpeg, "JPEG", quality=80)
    return jpeg.getvalue()
