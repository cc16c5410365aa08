"""Records of made-up studies."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np

from xmsearch.core.dataset import Dataset, Rows, Split, View
from xmsearch.core.space import Choice, Range
from xmsearch.fitting.outcome import Outcome
from xmsearch.reports.results import Results
from xmsearch.study.record import Cell, DatasetInfo, Manifest, Record, Run, Trial

SPACE = {"gamma": Range(1e-5, 1.0, log=True), "n_atoms": Range(10, 100), "measure": Choice(["cosine", "dot"])}


def dataset(name="wiki", *, repeats=3, fixed=True, views=("image", "text"), sides="xy", **fields):
    named = dict(zip("xy", views, strict=True))
    directions = {side: f"{named[side]}_to_{named['y' if side == 'x' else 'x']}" for side in sides}
    defaults = {
        "family": "",
        "views": named,
        "directions": directions | {"average": "average"},
        "features": "",
        "digest": "d" * 32,
        "splits": [["fixed" if fixed else f"draw{repeat}"] for repeat in range(repeats)],
        "test_digest": "t" * 32,
        "fixed_test": fixed,
        "drawn": not fixed,
        "n_train": 200,
        "n_used": 300,
        "n_test": 100,
        "n_classes": 10,
        "notes": [],
    }
    return DatasetInfo(name=name, **defaults | fields)


def family(name="digits", views=("a", "b", "c"), **fields):
    return [dataset(f"{name}-{x}-{y}", family=name, views=(x, y), **fields) for x, y in combinations(views, 2)]


def layout(n, *, items=None, labels=None, groups=None, **fields):
    """A data set whose ``n`` rows are all in the test set of the split ``fixed``."""
    rows = np.arange(n)
    items = rows if items is None else items
    x, y = (
        View(name, np.empty((n, 0)), items, items if labels is None else labels, groups) for name in ("image", "text")
    )
    data = Dataset("wiki", x, y, labelled=labels is not None, **fields)
    return SimpleNamespace(dataset=data, splits={"fixed": Split("fixed", Rows(rows[:0], rows[:0]), Rows(rows, rows))})


def with_layouts(study, **layouts):
    results = Results([study])
    results.series[study.manifest.name][0].layouts.known.update(layouts)
    return results


def record(*infos, name="demo", metrics=("map",), state="finished", published=()):
    manifest = Manifest(
        name=name,
        seed=0,
        repeats=len(infos[0].splits),
        metrics=list(metrics),
        objective=metrics[0],
        search={"sampler": "tpe", "trials": 12, "folds": 3},
        tolerance=0.05,
        datasets={info.name: info for info in infos},
        cells=[],
        published=list(published),
        text=f"name: {name}\n",
        versions={"xmsearch": "0.1.0"},
        lower_is_better=[metric for metric in metrics if metric in ("median_rank", "foscttm")],
    )
    return Record(manifest, state)


def add_cell(study, method, dataset="wiki", **fields):
    defaults = {"use": method, "key": "k", "params": {}, "spaces": {}, "n_trials": 0, "sweeps": {}}
    defaults |= {"as_published": False, "citation": "", "notes": []}
    study.manifest.cells.append(Cell(dataset=dataset, method=method, **defaults | fields))
    return study.manifest.cells[-1]


def outcome(study, dataset, value, **fields):
    """``value`` is an error's text, or scores: one, one for each side, or sides × queries."""
    if isinstance(value, str):
        return Outcome(failure="error", error=value)
    sides = [side for side in study.manifest.datasets[dataset].directions if side != "average"]
    value = np.asarray(value, float)
    queries = value if value.ndim == 2 else np.broadcast_to(value, len(sides))[:, None].repeat(4, axis=1)
    metrics = study.manifest.metrics
    means = dict(zip(sides, np.nanmean(queries, axis=1).tolist(), strict=True))
    means["average"] = float(np.mean(list(means.values())))
    curves = {"precision": np.linspace(0.9, 0.1, 20) ** (1 / (means["average"] + 1e-9) / 2)}
    curves["cmc"] = 1 - (1 - min(means["average"], 1)) ** np.sqrt(np.arange(1, 51))
    detail = {
        side: {
            "per_query": dict.fromkeys(metrics, row.tolist()),
            "chance": dict.fromkeys(metrics, 0.1),
            "curves": {name: curve.tolist() for name, curve in curves.items()},
        }
        for side, row in zip(sides, queries, strict=True)
    }
    scores = {side: dict.fromkeys(metrics, mean) for side, mean in means.items()}
    if "median_rank" in metrics:
        medians = np.nanmedian(queries, axis=1).tolist()
        for side, median in zip([*sides, "average"], [*medians, float(np.mean(medians))], strict=True):
            scores[side]["median_rank"] = median
    return Outcome(**{"scores": scores, "detail": detail, "seconds": {"fit": 0.5, "score": 0.1}} | fields)


def add_run(study, method, repeat, value, *, dataset="wiki", split=None, params=None, point=("", None), **fields):
    fit = f"fit{len(study.outcomes)}"
    study.outcomes[fit] = outcome(study, dataset, value, **fields)
    split = split or study.manifest.datasets[dataset].splits[repeat][0]
    cell = next(cell for cell in study.manifest.cells if (cell.dataset, cell.method) == (dataset, method))
    trial = 0 if cell.spaces and not point[0] else None
    study.runs.append(Run(dataset, method, split, repeat, params or {}, fit, trial, *point))


def add_method(study, method, values, *, dataset="wiki", cell=None, **fields):
    """A cell with a final run for each of ``values``."""
    add_cell(study, method, dataset, **cell or {})
    for repeat, value in enumerate(values):
        add_run(study, method, repeat, value, dataset=dataset, **fields)


def add_sweep(study, method, parameter, settings, means, *, dataset="wiki"):
    cell = next(cell for cell in study.manifest.cells if (cell.dataset, cell.method) == (dataset, method))
    cell.sweeps[parameter] = list(settings)
    n = study.manifest.repeats
    for setting, mean in zip(settings, means, strict=True):
        for repeat in range(0 if mean is None else n):
            value = mean if isinstance(mean, str) else mean + 0.01 * (repeat - (n - 1) / 2)
            add_run(study, method, repeat, value, dataset=dataset, point=(parameter, setting), detail={})


def add_search(study, method, n_trials, rng, *, dataset="wiki", split="fixed"):
    """Trials of which only ``gamma`` matters. The first is outside the space."""
    for number in range(n_trials):
        params = {"gamma": 10 ** rng.uniform(-5, 0), "n_atoms": int(rng.integers(10, 101)) if number else None}
        params["measure"] = str(rng.choice(["cosine", "dot"]))
        value = float(0.6 - 0.02 * (np.log10(params["gamma"]) + 4) ** 2)
        fit = f"fit{len(study.outcomes)}"
        study.outcomes[fit] = Outcome(scores={"average": {study.manifest.objective: value}}, seconds={"fit": 0.1})
        study.trials.append(Trial(dataset, method, split, number, "complete", value, params, [fit]))


def full(methods=("gcdl1", "rlpls"), *, infos=None, n_trials=12, sweeps=True, parameter="gamma", **fields):
    """A study with something for every section of the report."""
    rng = np.random.default_rng(0)
    study = record(*infos or [dataset()], **{"metrics": ("map", "rank1")} | fields)
    for info in study.manifest.datasets.values():
        splits = list(dict.fromkeys(names[0] for names in info.splits))
        for place, method in enumerate(methods):
            level = 0.3 + 0.4 * place / len(methods)
            add_cell(study, method, info.name, spaces=dict.fromkeys(splits, SPACE), n_trials=n_trials)
            for split in splits:
                add_search(study, method, n_trials, rng, dataset=info.name, split=split)
            for repeat in range(len(info.splits)):
                params = {"gamma": 1e-3, "n_atoms": 100, "measure": "cosine", "max_iter": 10, parameter: 1e-3}
                traces = {"objective": (1 + 0.5 ** np.arange(6) + rng.normal(0, 0.01, 6)).tolist()}
                queries = rng.normal(level, 0.1, (len(info.directions) - 1, 30))
                seconds = {"fit": 0.1 * (place + 1)}
                add_run(
                    study, method, repeat, queries, dataset=info.name, params=params, traces=traces, seconds=seconds
                )
            if sweeps:
                means = level * np.array([0.99, 1, 1, 0.8, 0.5])
                add_sweep(study, method, parameter, [1e-5, 1e-4, 1e-3, 1e-2, 1e-1], means, dataset=info.name)
    return study
