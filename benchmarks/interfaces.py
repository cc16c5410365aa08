"""Every method, every reader and the commands, on small and large generated inputs."""

import re
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import scipy.io

from benchmarks.growth import fit_seconds, generated
from benchmarks.harness import best_time, table, time_command
from benchmarks.study import busy
from xmsearch.data.loading import load, read_matrix
from xmsearch.data.spec import DatasetSpec
from xmsearch.methods import BUILT_IN

_UNTIMED = ("cosine", "random", "infonce", "dcca", "dscmr")
"""The first two learn nothing, and a study stops the networks early."""


def methods() -> str:
    sizes = ((300, 40), (3000, 300))
    names = [name for name in BUILT_IN if name not in _UNTIMED]
    rows = [[f"`{name}`", *(f"{fit_seconds(name, *size):.3f}" for size in sizes)] for name in names]
    return table(["Seconds a fit", *(f"{n} × {features}" for n, features in sizes)], rows)


def readers() -> str:
    writers = {
        "npy": np.save,
        "npz": np.savez,
        "mat": lambda file, rows: scipy.io.savemat(file, {"rows": rows}),
        "parquet": lambda file, rows: pd.DataFrame(rows).add_prefix("f").to_parquet(file),
        "csv": partial(np.savetxt, fmt="%.6g", delimiter=","),
        "txt": partial(np.savetxt, fmt="%.6g"),
    }
    sizes, rows = ((300, 40), (20_000, 300)), []
    with TemporaryDirectory() as folder:
        for suffix, write in writers.items():
            rows.append([f"`.{suffix}`"])
            for size in sizes:
                write(Path(folder, f"rows.{suffix}"), generated(*size)[0])
                rows[-1].append(f"{best_time(partial(read_matrix, f'rows.{suffix}', Path(folder)), 2)[0]:.3f}")
    return table(["Seconds to read", *(f"{n} × {features}" for n, features in sizes)], rows)


def commands() -> str:
    with TemporaryDirectory() as folder:
        out = ["--out", folder]
        rows = [
            ["`--help`", time_command("--help", repeats=5)[0]],
            ["`run quickstart`", time_command("run", "quickstart", *out)[0]],
        ]
        share = busy(Path(folder, "quickstart"))
        rows.append(["the same again, with nothing to fit", time_command("run", "quickstart", *out)[0]])
        rows += [[f"`{name}`", time_command(name, *out)[0]] for name in ("status", "report")]
        model = Path(folder, "quickstart", "models", "digits", "gcdl1")
        files = [Path(folder, f"{name}.npy") for name in ("queries", "gallery")]
        (digits,) = load("digits", DatasetSpec(source="mfeat", views=["fou", "kar"]), Path())
        for n in (100, 20_000):
            for file, view in zip(files, (digits.x, digits.y), strict=True):
                np.save(file, _rows_like(view.features, n))
            rows.append(
                [f"`match`, {n} × {n}", time_command("match", model, "--queries", files[0], "--gallery", files[1])[0]]
            )
    seconds = table(["Command", "Seconds"], [[name, f"{value:.2f}"] for name, value in rows])
    return f"{seconds}\n\nIn `quickstart`, the workers are inside fits for {share:.0%} of the time after start-up."


def _rows_like(rows: np.ndarray, count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.choice(rows, count) * rng.uniform(0.9, 1.1, (count, rows.shape[1]))


def forecasts() -> str:
    rows = []
    for study in ("quickstart", "stability", "real-labels"):
        with TemporaryDirectory() as folder:
            pilot, printed = time_command("plan", study, "--out", folder)
            [predicted] = re.findall(r"about (\d+ \w+),", printed)
            rows.append(
                [f"`{study}`", f"{pilot:.0f} s", predicted, f"{time_command('run', study, '--out', folder)[0]:.0f} s"]
            )
    return table(["Study", "`plan` takes", "It predicts", "`run` takes"], rows)
