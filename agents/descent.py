"""Gradient descent on a network, in torch."""

import numpy as np
import torch
from torch.nn.functional import linear, silu

from agents.network import Floats, Network


class Descent:
    """A network that learns by Adam."""

    def __init__(self, network: Network) -> None:
        torch.set_num_threads(1)  # as fast at this size, and a seed gives one result on any cores
        self._parameters = [torch.tensor(array, requires_grad=True) for array in network]
        self._adam = torch.optim.Adam(self._parameters, fused=True)

    def __call__(self, inputs: Floats) -> torch.Tensor:
        *hidden, weights, biases = self._parameters
        values = torch.from_numpy(inputs.astype(np.float32, copy=False))
        for layer in zip(hidden[::2], hidden[1::2], strict=True):
            values = silu(linear(values, *layer))
        return linear(values, weights, biases)

    def step(self, loss: torch.Tensor, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = rate
        self._adam.zero_grad()
        torch.autograd.backward(loss)
        self._adam.step()

    def frozen(self) -> Network:
        """A copy of the weights as they are now."""
        return tuple(each.detach().numpy().copy() for each in self._parameters)
