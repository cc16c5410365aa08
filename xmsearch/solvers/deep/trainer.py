"""Mini-batch training of small networks on two views, on a GPU if one is visible."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from xmsearch.core.errors import XmsearchError
from xmsearch.solvers.network import Network
from xmsearch.solvers.scaling import Scaling, fit_scaling


class Layer(NamedTuple):
    weight: Tensor
    bias: Tensor

    def __call__(self, values: Tensor) -> Tensor:
        return functional.linear(values, self.weight, self.bias)


@dataclass(frozen=True)
class Head:
    """A view's network, with the scaled training rows that it is fed."""

    scaling: Scaling
    rows: Tensor
    layers: list[Layer]

    def snapshot(self) -> Network:
        """A copy of the network as it is now, which further training leaves alone."""
        weights = [_array(layer.weight) for layer in self.layers]
        biases = [_array(layer.bias) for layer in self.layers]
        return Network(self.scaling, weights, biases)

    @torch.no_grad()
    def outputs(self) -> np.ndarray:
        """The outputs for all training rows, without dropout."""
        blocks = []
        for rows in self.rows.split(4096):
            values = self.layers[0](rows)
            for layer in self.layers[1:]:
                values = layer(values.relu())
            blocks.append(values)
        return _array(torch.cat(blocks)).astype(np.float64)


class Trainer:
    """Makes parameters, and lowers a loss over them with AdamW.

    Random numbers come from generators of its own, so neither a global seed nor other code that runs between epochs
    has any effect. The rate is constant, so the first k epochs do not depend on how many follow.
    """

    def __init__(self, seed: int | None, dropout: float) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._dropout = dropout
        self._rng = np.random.default_rng(seed)
        self._mask_generator = torch.Generator(self.device).manual_seed(int(self._rng.integers(2**63)))
        self._parameters: list[Tensor] = []

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)

    def parameter(self, start: np.ndarray | float) -> Tensor:
        """A new tensor to train."""
        self._parameters.append(self.tensor(np.asarray(start, np.float32)).requires_grad_())
        return self._parameters[-1]

    def layer(self, n_inputs: int, n_outputs: int) -> Layer:
        """A new affine layer, drawn as ``torch.nn.Linear`` draws one."""
        bound = n_inputs**-0.5
        weight = self.parameter(self._rng.uniform(-bound, bound, (n_outputs, n_inputs)))
        return Layer(weight, self.parameter(self._rng.uniform(-bound, bound, n_outputs)))

    def head(self, rows: np.ndarray, widths: Sequence[int], shared: Sequence[Layer] = ()) -> Head:
        """New layers of these widths and then the ``shared`` ones, on the rows centred to a mean variance of 1."""
        scaling, scaled = fit_scaling(rows, False)
        gain = math.sqrt(rows.shape[1])
        own = [self.layer(n_inputs, n_outputs) for n_inputs, n_outputs in pairwise([rows.shape[1], *widths])]
        return Head(Scaling(scaling.mean, gain * scaling.factor), self.tensor(scaled).mul_(gain), [*own, *shared])

    def forward(self, head: Head, batch: Tensor) -> Tensor:
        """The outputs for some training rows, with dropout before every layer."""
        values = head.layers[0](self._dropped(head.rows[batch]))
        for layer in head.layers[1:]:
            values = layer(self._dropped(values.relu()))
        return values

    def _dropped(self, values: Tensor) -> Tensor:
        if not self._dropout:
            return values
        draws = torch.rand(values.shape, generator=self._mask_generator, device=self.device)
        return values * draws.ge_(self._dropout).div_(1 - self._dropout)

    def epochs(
        self, loss_of: Callable[[Tensor], Tensor], n_rows: int, *, batch_size: int, rate: float, decay: float
    ) -> Iterator[float]:
        """Pass over the shuffled rows again and again, and yield each pass's mean loss. It never ends.

        ``loss_of`` takes a batch's row numbers. Batches are evened out, so that the last is not a handful of rows.
        """
        matrices = [parameter for parameter in self._parameters if parameter.ndim == 2]
        offsets = [parameter for parameter in self._parameters if parameter.ndim < 2]
        groups = [{"params": matrices, "weight_decay": decay}, {"params": offsets, "weight_decay": 0.0}]
        optimiser = torch.optim.AdamW(groups, lr=rate, fused=True)
        n_batches = math.ceil(n_rows / batch_size)
        while True:
            total = torch.zeros((), device=self.device)
            with torch.enable_grad():  # the caller may be scoring under no_grad
                for batch in self.tensor(self._rng.permutation(n_rows)).tensor_split(n_batches):
                    loss = loss_of(batch)
                    loss.backward()
                    optimiser.step()
                    optimiser.zero_grad()
                    total += loss.detach()
            mean = total.item() / n_batches
            if not math.isfinite(mean):
                raise XmsearchError(f"training diverged at the learning_rate {rate:g}; try a lower one")
            yield mean


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().to("cpu", copy=True).numpy()
