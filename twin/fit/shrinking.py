"""Drawing a small ward's pattern towards the hospital's."""

import numpy as np

from twin.fit.period import Floats


def shrunk_ratios(counts: Floats, alike: Floats) -> Floats:
    """Each count over what is expected of it, drawn towards 1 as far as chance could explain it.

    This is the empirical Bayes estimate for Poisson counts whose true ratios follow a gamma.
    """
    excess = ((counts - alike) ** 2 - np.maximum(counts, alike)).sum()
    variance = max(excess / max((alike**2).sum(), 1e-9), 1e-6)
    return (counts + 1 / variance) / (alike + 1 / variance)


def shrunk_counts(counts: Floats, alike: Floats) -> Floats:
    """Counts with their own total, in a pattern between their own and that of `alike`."""
    alike = alike * counts.sum() / max(alike.sum(), 1e-9)
    shrunk = alike * shrunk_ratios(counts, alike)
    return np.asarray(shrunk * counts.sum() / max(shrunk.sum(), 1e-9))
