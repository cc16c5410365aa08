"""Deep canonical correlation analysis."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from xmsearch.core.constraints import COUNT, POSITIVE
from xmsearch.core.matcher import Training
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.methods.network_base import NetworkMatcher, Objective
from xmsearch.solvers.cca import Covariances, cca
from xmsearch.solvers.network import Network

if TYPE_CHECKING:
    from torch import Tensor

    from xmsearch.solvers.deep.trainer import Head, Trainer


class DeepCCA(NetworkMatcher):
    """Train a network for each view to maximise the sum of the singular values of Σuu^(−½) Σuv Σvv^(−½).

    The covariances are those of the networks' outputs u and v on a batch. That sum ignores any linear map of either,
    so after each epoch a linear CCA of all training outputs turns them into the shared space. Labels are not used.
    It needs PyTorch.

    Parameters
    ----------
    n_components : int
        The width of the outputs. It is clipped to half a batch, since wider outputs correlate by chance.
    n_hidden, n_layers : int
        The width and number of each network's hidden ReLU layers.
    ridge : float
        Added to the diagonal of Σuu and of Σvv, as a multiple of its mean.
    dropout : float
        The share of each layer's inputs, the features included, that training sets to 0. 0 is as published.
    learning_rate, weight_decay : float
        AdamW's.
    batch_size : int
        The most pairs in a batch.
    epochs : int
        The most passes over the pairs. Each is a step, and a study chooses the best.
    measure : str
        How embeddings are compared.
    random_state : int or None
        Seeds the first weights, the batches and dropout.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 1))
    >>> Y = X**2  # no linear map of X correlates with this
    >>> model = DeepCCA(n_components=1, ridge=0.001, dropout=0.0).fit(X, Y)
    >>> bool(model.correlations_[0] > 0.95)
    True
    """

    citation: ClassVar[str] = "Andrew, Arora, Bilmes and Livescu, Deep canonical correlation analysis, ICML 2013"
    caveat: ClassVar[str] = "The objective is the paper's; the ReLU layers and the mini-batch AdamW are not."
    as_published: ClassVar[Mapping[str, Any]] = {"dropout": 0.0, "measure": "cosine"}
    constraints: ClassVar = {"n_layers": COUNT, "ridge": POSITIVE}

    def __init__(
        self,
        *,
        n_components: int = 16,
        n_hidden: int = 256,
        n_layers: int = 1,
        ridge: float = 0.3,
        dropout: float = 0.2,
        learning_rate: float = 3e-3,
        weight_decay: float = 1.0,
        batch_size: int = 256,
        epochs: int = 100,
        measure: str = "cosine",
        random_state: int | None = 0,
    ) -> None:
        self.n_components = n_components
        self.n_hidden = n_hidden
        self.n_layers = n_layers
        self.ridge = ridge
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.epochs = epochs
        self.measure = measure
        self.random_state = random_state

    def _objective(self, trainer: "Trainer", data: Training) -> Objective:
        from xmsearch.solvers.deep import losses

        n_outputs = min(self.n_components, _widest(min(self.batch_size, len(data.X))))
        widths = [self.n_hidden] * self.n_layers + [n_outputs]
        head_x, head_y = trainer.head(data.X, widths), trainer.head(data.Y, widths)

        def loss_of(batch: "Tensor") -> "Tensor":
            return -losses.total_correlation(trainer.forward(head_x, batch), trainer.forward(head_y, batch), self.ridge)

        return Objective((head_x, head_y), loss_of)

    def _networks(self, heads: tuple["Head", "Head"]) -> list[Network]:
        u, v = (head.outputs() for head in heads)
        mean_u, mean_v = u.mean(axis=0), v.mean(axis=0)
        u, v = u - mean_u, v - mean_v
        canonical = cca(Covariances(u.T @ u / len(u), v.T @ v / len(u), u.T @ v / len(u)), self.ridge)
        self.correlations_ = canonical.correlations
        return [heads[0].snapshot().then(mean_u, canonical.x), heads[1].snapshot().then(mean_v, canonical.y)]

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        most = min(_widest(data.x.n_samples), 64)
        space: Space = {"n_components": Range(min(4, most), most, log=True), "ridge": Range(1e-3, 1.0, log=True)}
        return space | super().search_space(data)


def _widest(n_pairs: int) -> int:
    return max(1, n_pairs // 2)
