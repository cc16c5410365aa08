"""A fit that trains nothing: the weighted sum of other fits' scores."""

from collections.abc import Iterator

import numpy as np

from xmsearch.core.dataset import other
from xmsearch.evaluation.outputs import Comparison, Outputs
from xmsearch.fitting import keeping
from xmsearch.fitting.judging import Judge
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.request import Fit, Material
from xmsearch.models.fusion import Fusion

FUSED = Comparison("dot")


class FusedOutputs(Outputs):
    """The members' rows side by side, weighted so that one dot product is the weighted sum of their scores."""

    def __init__(self, material: Material, fit: Fit) -> None:
        super().__init__({}, has_gallery=material.split.gallery is not None)
        self._members = fit.members
        self._outputs = [keeping.unpack(kept.outputs) for kept in fit.kept]
        for query in material.dataset.queries:
            parts = [outputs.as_vectors(query, member.comparison) for member, outputs in self._each()]
            asking, offered = self._joined(parts)
            self.arrays[f"test.{query}.{query}"] = asking
            self.arrays[f"{self.gallery}.{other(query)}.{query}"] = offered

    def pair(self, asking: str, offered: str, query: str, measure: str) -> tuple[np.ndarray, np.ndarray]:
        if offered != "train":
            return super().pair(asking, offered, query, measure)
        # An SVM gets the members' own embeddings, without the columns that turn a distance into a dot product.
        return self._joined([outputs.pair(asking, offered, query, m.comparison.measure) for m, outputs in self._each()])

    def _each(self) -> Iterator[tuple]:
        return zip(self._members, self._outputs, strict=True)

    def _joined(self, parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
        roots = [member.weight**0.5 for member in self._members]
        asking = np.hstack([root * rows for root, (rows, _) in zip(roots, parts, strict=True)])
        offered = np.hstack([root * rows for root, (_, rows) in zip(roots, parts, strict=True)])
        return asking, offered


def fuse(material: Material, fit: Fit) -> Outcome:
    outcome = Outcome()
    if fit.purpose != "refit":
        outputs = FusedOutputs(material, fit)
        outcome = Judge(material, fit).outcome(outputs, FUSED)
        if fit.keep_outputs or keeping.worth_keeping(outputs, fit.purpose, 0):
            outcome.outputs = keeping.pack(outputs)
    if fit.save_model:
        models = [keeping.unpack_model(kept.model) for kept in fit.kept]
        outcome.model = Fusion(models, [member.weight for member in fit.members]).files()
    return outcome
