"""What the methods that train networks with PyTorch have in common. Importing them does not import PyTorch."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, NONNEGATIVE, POSITIVE, SEED, Number
from xmsearch.core.errors import InputError
from xmsearch.core.matcher import Matcher, Side, Training, by_side
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.solvers.network import Network

if TYPE_CHECKING:
    from torch import Tensor

    from xmsearch.solvers.deep.trainer import Head, Trainer


class Objective(NamedTuple):
    heads: tuple["Head", "Head"]
    loss_of: Callable[["Tensor"], "Tensor"]
    """The loss of a batch, from its row numbers."""


class NetworkMatcher(Matcher):
    """A network for each view, trained an epoch a step. A subclass writes ``_objective``.

    After each step ``networks_`` holds NumPy copies of the two, so ``embed`` and a saved model need no PyTorch.
    ``device_`` says where they were trained.
    """

    multilabel: ClassVar[bool] = True
    constraints: ClassVar = {
        "n_components": COUNT,
        "n_hidden": COUNT,
        "dropout": Number(0, 0.95),
        "learning_rate": POSITIVE,
        "weight_decay": NONNEGATIVE,
        "batch_size": Number(2, whole=True),
        "epochs": COUNT,
        "random_state": SEED,
    }

    n_components: int
    n_hidden: int
    dropout: float
    learning_rate: float
    weight_decay: float
    batch_size: int
    epochs: int
    random_state: int | None

    def steps(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Iterator[dict[str, float]]:
        data = self.check_training(X, Y, labels, labels_y)
        from xmsearch.solvers.deep.trainer import Trainer

        trainer = Trainer(self.random_state, self.dropout)
        self.device_ = trainer.device.type
        heads, loss_of = self._objective(trainer, data)
        losses = trainer.epochs(
            loss_of, len(data.X), batch_size=self.batch_size, rate=self.learning_rate, decay=self.weight_decay
        )
        for loss in islice(losses, self.epochs):
            self.networks_ = self._networks(heads)
            yield {"loss": loss}

    def _objective(self, trainer: "Trainer", data: Training) -> Objective:
        raise NotImplementedError

    def _networks(self, heads: tuple["Head", "Head"]) -> list[Network]:
        return [head.snapshot() for head in heads]

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        rows = self.check_rows(data, view)
        return by_side(view, *self.networks_).transform(rows)

    def check_params(self) -> None:
        super().check_params()
        if find_spec("torch") is None:
            raise InputError(
                f"{type(self).__name__} needs PyTorch; in the folder of xmsearch's source, run: pip install '.[deep]'"
            )

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return {
            "dropout": Range(0.0, 0.6),
            "learning_rate": Range(1e-4, 1e-2, log=True),
            "weight_decay": Range(0.01, 10.0, log=True),
        }

    def peak_bytes(self, data: DataProfile) -> int:
        width = max(self.n_hidden, self.n_components)
        n_weights = width * (data.x.n_features + data.y.n_features + 4 * width)
        batch = min(self.batch_size, data.x.n_samples)
        pytorch = 400 * 2**20
        return super().peak_bytes(data) + 40 * n_weights + 64 * batch * (batch + width) + pytorch
