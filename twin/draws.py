"""Keyed random numbers.

A draw depends only on the seed, the name of its source and two counters, such as a patient and
an attempt. It does not depend on what was drawn before, so a run can resume anywhere, and two
policies meet the same patients. `twin.kernel` repeats these draws bit for bit.
"""

from hashlib import blake2b
from math import log

import numpy as np
from numpy.typing import NDArray

_MASK = 2**64 - 1
_GOLDEN = 0x9E3779B97F4A7C15


def mix(key: int, counter: int) -> int:
    """The output of the SplitMix64 generator with state `key`, `counter` steps on."""
    z = (key + (counter + 1) * _GOLDEN) & _MASK
    z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & _MASK
    z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & _MASK
    return z ^ (z >> 31)


def key_of(*names: object) -> int:
    """A 64-bit key for a sequence of strings and integers."""
    return int.from_bytes(blake2b(repr(names).encode(), digest_size=8).digest())


def number_of(subject: str) -> int:
    """The counter that keys a patient's draws."""
    return int(subject[:16], 16)


class Stream:
    """A stream of random numbers, keyed by the seed and a few words."""

    def __init__(self, *names: object) -> None:
        self.key = key_of(*names)

    def uniform(self, first: int, second: int = 0) -> float:
        """A draw from [0, 1)."""
        return (mix(mix(self.key, first), second) >> 11) / 2**53

    def uniforms(self, firsts: NDArray[np.int64]) -> NDArray[np.float64]:
        """`uniform` for each of an array of counters."""
        mixed = mix(mix(self.key, firsts.astype(np.uint64)), 0)  # type: ignore[arg-type]
        return np.asarray((mixed >> 11) / 2**53)

    def exponential(self, first: int, second: int = 0) -> float:
        """A draw with mean 1."""
        return -log(1.0 - self.uniform(first, second))

    def poisson_points(self, first: int, expected: float) -> list[float]:
        """The points of a Poisson process on [0, 1), in order.

        A higher rate keeps the earlier patients and adds more.
        """
        points: list[float] = []
        total = self.exponential(first, 0)
        while total < expected:
            points.append(total / expected)
            total += self.exponential(first, len(points))
        return points


class Subjects:
    """Names for simulated patients. The seed is no part of them, so they give no future away."""

    def __init__(self, *names: object) -> None:
        self.key = key_of(*names)

    def name(self, first: int, second: int = 0) -> str:
        return f"{mix(mix(self.key, first), second):016x}"
