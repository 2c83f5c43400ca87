"""Feed-forward networks as plain arrays, so that deciding needs no torch."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Network = tuple[NDArray[np.float32], ...]  # the weights and the biases of each layer in turn


def forward(network: Network, inputs: Floats) -> Floats:
    """The outputs, in the precision of the inputs. Hidden layers use SiLU."""
    for weights, biases in zip(network[:-2:2], network[1:-2:2], strict=True):
        half = (inputs @ weights.T + biases) / 2
        inputs = half * (1 + np.tanh(half))
    return np.asarray(inputs @ network[-2].T + network[-1])


def fresh(sizes: tuple[int, ...], rng: np.random.Generator) -> Network:
    """Random weights for layers of these sizes, inputs first."""
    return tuple(
        array.astype(np.float32)
        for inputs, outputs in pairwise(sizes)
        for array in (rng.normal(0, inputs**-0.5, (outputs, inputs)), np.zeros(outputs))
    )
