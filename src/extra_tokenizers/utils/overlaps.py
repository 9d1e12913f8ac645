"""Where windows overlap, a place is read from the one in which it has most context."""

import numpy as np

from extra_tokenizers.utils.ragged import Array


def context_of(indices: Array, first: int | Array, last: int | Array) -> Array:
    """How many of its window's tokens each token has on its shorter side.

    >>> context_of(np.arange(4), 0, 3).tolist()
    [0, 1, 1, 0]
    """
    contexts: Array = np.minimum(indices - first, last - indices)
    return contexts


def with_most_context(starts: Array, contexts: Array) -> Array:
    """For each start in order, the index of its entry with most context. Of equals, the first.

    >>> with_most_context(np.array([0, 1, 2, 1, 2, 3]), np.array([0, 1, 0, 0, 1, 0])).tolist()
    [0, 1, 4, 5]
    """
    order = np.lexsort((-contexts, starts))
    best: Array = order[np.diff(starts[order], prepend=-1) != 0]
    return best
