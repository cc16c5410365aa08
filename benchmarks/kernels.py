"""RL-PLS and the χ² kernel beside scikit-learn and ikpls, and what the low-rank path costs in quality."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from ikpls.numpy import PLS as FastPLS
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics.pairwise import additive_chi2_kernel, euclidean_distances
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import KernelCenterer

from benchmarks.harness import Row, best_time, table
from xmsearch.core.dataset import Samples
from xmsearch.core.measures import compare
from xmsearch.data.loading import load
from xmsearch.data.spec import DatasetSpec
from xmsearch.methods.posterior import Posterior
from xmsearch.methods.rlpls import RLPLS
from xmsearch.metrics import mean_average_precision
from xmsearch.solvers.kernels import fit_kernel
from xmsearch.solvers.mixtures import FLOOR

N_COMPONENTS, N_GAUSSIANS, WIDTH = 30, 5, 0.5
N_EMBEDDED = 693  # as many as Wiki's test set holds
RANKS = (125, 250, 500, 1000, None)

Embeddings = list[np.ndarray]


def run() -> list[Row]:
    wiki = _wiki()
    return [*_rlpls(wiki), _chi2(wiki.X)]


def low_rank() -> str:
    """Average MAP over three validation folds of Wiki's training set."""
    folds = _folds(_wiki(), 3)

    def score(matcher: RLPLS | Posterior) -> str:
        scores = [_map(_fit_and_embed(matcher, train, held_out), held_out) for train, held_out in folds]
        return f"{np.mean(scores):.3f}"

    exact = f"{len(folds[0][0].X)} (exact)"
    matchers = (RLPLS, partial(RLPLS, kernel="chi2"), Posterior)
    rows = [[rank or exact, *(score(matcher(rank=rank)) for matcher in matchers)] for rank in RANKS]
    return table(["Rank", "RL-PLS, RBF", "RL-PLS, χ²", "`posterior`"], rows)


def _rlpls(wiki: Samples) -> list[Row]:
    """Timed at Wiki's full size, and scored on a validation part. The peers have only the direct form."""
    matcher = RLPLS(n_components=N_COMPONENTS, n_gaussians=N_GAUSSIANS, width=WIDTH, kernel_form="direct")
    new, (train, held_out) = Samples(*(array[:N_EMBEDDED] for array in wiki)), _folds(wiki, 3)[0]
    ours = best_time(partial(_fit_and_embed, matcher, wiki, new), 5)[0]
    score = _map(_fit_and_embed(matcher, train, held_out), held_out)
    work = f"RL-PLS on Wiki: fit {len(wiki.X)} pairs, embed {N_EMBEDDED}"
    rows = []
    for name, regress, target, repeats in (("ikpls", _ikpls, 3, 5), ("PLSRegression", _nipals, 30, 1)):
        theirs = best_time(partial(_peer_rlpls, regress, wiki, new), repeats)[0]
        quality = f"validation MAP {score:.4f} and {_map(_peer_rlpls(regress, train, held_out), held_out):.4f}"
        rows.append(Row(work, f"scikit-learn's mixtures and kernels, {name}", ours, theirs, target, quality))
    return rows


def _chi2(rows: np.ndarray) -> Row:
    ours, (_, kernel) = best_time(partial(fit_kernel, rows, "chi2", 1.0))
    theirs, peer = best_time(partial(_peer_chi2, rows.astype(np.float32)), 2)
    work = f"χ² kernel, {len(rows)} × {len(rows)} × {rows.shape[1]}"
    return Row(work, "scikit-learn", ours, theirs, 10, f"largest difference {np.abs(kernel - peer).max():.0e}")


def _peer_chi2(rows: np.ndarray) -> np.ndarray:
    similarities = additive_chi2_kernel(rows)
    return KernelCenterer().fit_transform(np.exp(similarities / -similarities.mean()))


def _peer_rlpls(regress: Callable[..., np.ndarray], train: Samples, held_out: Samples) -> Embeddings:
    targets = peer_labels(train.Y, train.labels_y).astype(np.float32)
    targets -= targets.mean(axis=0)
    embeddings = []
    for old, new in ((train.X, held_out.X), (train.Y, held_out.Y)):
        distances = [euclidean_distances(rows, old, squared=True).astype(np.float32) for rows in (old, new)]
        gamma = 1 / (WIDTH * distances[0].mean())
        kernel, new_kernel = (np.exp(-gamma * each) for each in distances)
        centring = KernelCenterer().fit(kernel)
        kernel, new_kernel = (centring.transform(each, copy=False) for each in (kernel, new_kernel))
        embeddings.append(regress(kernel, targets, new_kernel))
    return embeddings


def peer_labels(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    distances, floor = [], FLOOR * rows.var(axis=0).mean()
    for label in np.unique(labels):
        mixture = GaussianMixture(N_GAUSSIANS, reg_covar=floor, random_state=0).fit(rows[labels == label])
        distances.append(np.square((rows - mixture.means_[:, None]) @ mixture.precisions_cholesky_).sum(axis=2))
    matrix = np.concatenate(distances).T
    signs = np.where(labels[:, None] == np.unique(labels).repeat(N_GAUSSIANS), 1, -1)
    return signs * np.exp(-matrix / matrix.var())


def _ikpls(kernel: np.ndarray, targets: np.ndarray, new: np.ndarray) -> np.ndarray:
    plain = dict.fromkeys(("center_X", "center_Y", "scale_X", "scale_Y", "copy"), False)
    model = FastPLS(algorithm=1, dtype=np.float32, **plain)
    model.fit(kernel, targets, N_COMPONENTS)
    return model.predict(new, n_components=N_COMPONENTS)


def _nipals(kernel: np.ndarray, targets: np.ndarray, new: np.ndarray) -> np.ndarray:
    return PLSRegression(N_COMPONENTS, scale=False, copy=False).fit(kernel, targets).predict(new)


def _fit_and_embed(matcher: RLPLS | Posterior, train: Samples, held_out: Samples) -> Embeddings:
    matcher.fit(*train)
    return [matcher.embed(held_out.X, "x"), matcher.embed(held_out.Y, "y")]


def _map(embeddings: Embeddings, held_out: Samples) -> float:
    scores, labels = compare(*embeddings, "dot"), held_out.labels_x
    return float(np.mean([mean_average_precision(each, labels, labels) for each in (scores, scores.T)]))


def _wiki() -> Samples:
    (dataset,) = load("wiki", DatasetSpec(source="wiki"), Path())
    return dataset.take(dataset.fixed_split.train)


def _folds(samples: Samples, count: int) -> list[list[Samples]]:
    folds = StratifiedKFold(count, shuffle=True, random_state=0).split(samples.X, samples.labels_x)
    return [[Samples(*(array[rows] for array in samples)) for rows in fold] for fold in folds]
