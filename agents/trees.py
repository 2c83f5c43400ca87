"""Decision trees as plain arrays, so that predicting needs no scikit-learn."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def flatten(trees: Sequence[Any], column: int = 0) -> dict[str, NDArray[Any]]:
    """The nodes of fitted scikit-learn trees, end to end. `column` picks a classifier's class.

    A leaf is its own child, so that every walk can take the same steps.
    """
    nodes = [tree.tree_ for tree in trees]
    roots = np.cumsum([0, *(each.node_count for each in nodes[:-1])])
    children = []
    for root, each in zip(roots, nodes, strict=True):
        pairs = np.column_stack([each.children_left, each.children_right])
        children.append(root + np.where(pairs < 0, np.arange(len(pairs))[:, None], pairs))
    return {
        "roots": roots.astype(np.int32),
        "children": np.concatenate(children).astype(np.int32),
        "features": np.concatenate([each.feature for each in nodes]).clip(0).astype(np.int32),
        "thresholds": np.concatenate([each.threshold for each in nodes]),
        "values": np.concatenate([each.value[:, 0, column] for each in nodes]),
    }


def leaves(trees: Mapping[str, NDArray[Any]], inputs: NDArray[Any]) -> NDArray[np.float64]:
    """The value that each tree gives each row of `inputs`, as rows by trees."""
    inputs = inputs.astype(np.float32)  # as scikit-learn does, which matters at a threshold
    rows = np.arange(len(inputs))[:, None]
    nodes = np.tile(trees["roots"], (len(inputs), 1))
    while True:
        goes_right = inputs[rows, trees["features"][nodes]] > trees["thresholds"][nodes]
        below = trees["children"][nodes, goes_right.astype(np.intp)]
        if np.array_equal(below, nodes):
            return np.asarray(trees["values"][nodes], np.float64)
        nodes = below
