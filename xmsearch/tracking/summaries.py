"""The runs that sum up a study: means ± std, families of data sets, learning curves and the report."""

import json
import time
from collections import defaultdict
from dataclasses import replace

import xxhash

from xmsearch.core.hashing import digest
from xmsearch.reports.repeats import Series
from xmsearch.reports.write import uploads
from xmsearch.study.ledger import Ledger
from xmsearch.study.record import Manifest
from xmsearch.tracking import pyfunc
from xmsearch.tracking.backend import NAME, RunContent
from xmsearch.tracking.describe import Describer, add_members, mean_and_std, new_run, run_name
from xmsearch.tracking.experiment import WantedRun


def cell_summary(cell: Describer, series: Series, ledger: Ledger, model_fit: str) -> WantedRun:
    """One data set × method's scores, with the model that ``model_fit`` kept."""
    run = _with_scores(cell.summary(), series)
    run.files = provenance(series.record.manifest)
    add_members(run, next((each.members for each in series.runs if each.fit == model_fit), []))
    trained = series.record.outcomes[model_fit].finished if model_fit else None

    def with_model() -> RunContent:
        return replace(run, files=run.files | pyfunc.model_files(ledger.model(model_fit)))

    return WantedRun(cell.cell.key, digest(_version(run), model_fit, trained), with_model)


def family_summary(series: Series) -> WantedRun:
    """One method's mean over a family's pairs of views."""
    run = _with_scores(new_run("family", series.dataset, series.method, "all pairs", headline="true"), series)
    if series.infos[0].curve:
        run.params["train_size"] = str(series.infos[0].train_size)
    return _wanted(digest("family", series.dataset, series.method), run)


def learning_curves(every: list[Series]) -> list[WantedRun]:
    """For each curve × method, the test scores with the number of training items as the step."""
    curves: dict[tuple[str, str], list[Series]] = defaultdict(list)
    for series in every:
        info = series.infos[0]
        if info.curve:
            curves[info.family if series.is_family else info.curve, series.method].append(series)
    wanted = []
    for (name, method), points in curves.items():
        run = new_run("learning_curve", name, method, "learning curve")
        for size, series in sorted({each.infos[0].train_size or 0: each for each in points}.items()):
            scores = mean_and_std("learning_curve", series.final, series.directions, series.record.manifest.metrics)
            for metric, value in scores.items():
                run.curves.setdefault(metric, []).append((size, value))
        wanted.append(_wanted(digest("learning curve", name, method), run))
    return wanted


def report(ledger: Ledger, manifest: Manifest) -> WantedRun:
    """Only the files that the report's writer names as its own, and as fit to leave the machine."""
    files = {path.relative_to(ledger.folder).as_posix(): path.read_bytes() for path in uploads(ledger.folder)}
    tags = {"xmsearch.kind": "report", NAME: run_name("report", manifest.name)}
    return _wanted(digest("report"), RunContent(tags, time.time(), time.time(), files=files | provenance(manifest)))


def provenance(manifest: Manifest) -> dict[str, bytes]:
    hashes = {name: info.digest for name, info in manifest.datasets.items()}
    return {
        "study.yaml": manifest.text.encode(),
        "versions.json": json.dumps(manifest.versions, indent=1).encode(),
        "data_hashes.json": json.dumps(hashes, indent=1).encode(),
    }


def _with_scores(run: RunContent, series: Series) -> RunContent:
    scores = series.final
    run.metrics = mean_and_std("test", scores, series.directions, series.record.manifest.metrics)
    if scores.n_failed and not scores.n:
        run.status = "FAILED"
    elif scores.n_pending:
        run.status = "KILLED"
    return run


def _wanted(key: str, run: RunContent) -> WantedRun:
    return WantedRun(key, _version(run), lambda: run)


def _version(run: RunContent) -> str:
    files = {name: xxhash.xxh3_128_hexdigest(content) for name, content in run.files.items()}
    return digest(run.tags, run.params, run.metrics, run.curves, run.status, files)
