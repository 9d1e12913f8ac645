"""Rows of different lengths, held as one flat array and the rows' lengths."""

from collections.abc import Sequence, Sized
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def lengths_of(rows: Sequence[Sized]) -> Array:
    """The length of each row."""
    return np.fromiter(map(len, rows), np.intp, len(rows))


def boundaries(lengths: Array) -> Array:
    """Where each row starts, then where the last one ends: `[2, 3]` gives `[0, 2, 5]`."""
    result = np.zeros(len(lengths) + 1, np.intp)
    np.cumsum(lengths, out=result[1:])
    return result


def spans(starts: Array, lengths: Array) -> Array:
    """Every index that the spans cover: `[10, 20]` and `[2, 1]` give `[10, 11, 20]`."""
    bounds = boundaries(lengths)
    indices: Array = np.repeat(starts - bounds[:-1], lengths)
    indices += np.arange(bounds[-1])
    return indices


def as_rows(values: Array, lengths: Array) -> Array:
    """The rows stacked if they are equally long, or else as an array of arrays."""
    if (lengths == lengths[0]).all():
        return values.reshape(len(lengths), lengths[0], *values.shape[1:])
    return np.fromiter(np.split(values, boundaries(lengths)[1:-1]), object, len(lengths))


def code_points(text: str) -> Array:
    """The text as an array, in the type that NumPy indexes with."""
    return np.frombuffer(text.encode("utf-32-le"), "<u4").astype(np.intp)


def join_lines(texts: Sequence[str]) -> tuple[str, Array]:
    """The texts as one string with a newline after each, and their boundaries in it."""
    return "\n".join([*texts, ""]), boundaries(lengths_of(texts) + 1)
