"""Rows of different lengths, held as one flat array and the rows' lengths.

Here and in other code that every call runs, array methods stand in for NumPy's functions of the
same name, which cost several times as much on a small batch.
"""

from collections.abc import Iterable, Sequence, Sized
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]

_LONG_ROW = 200
"""Rows of this many numbers are copied sooner one by one than through a mask."""


def lengths_of(rows: Sequence[Sized]) -> Array:
    """The length of each row.

    >>> lengths_of(["ab", "cde"]).tolist()
    [2, 3]
    """
    return np.fromiter(map(len, rows), np.intp, len(rows))


def flatten(rows: Iterable[Iterable[Any]], dtype: DTypeLike) -> Array:
    """The rows' entries end to end.

    >>> flatten([[1], [2, 3]], np.int64).tolist()
    [1, 2, 3]
    """
    return np.fromiter(chain.from_iterable(rows), dtype)


def boundaries(lengths: Array) -> Array:
    """Where each row starts, then where the last one ends.

    >>> boundaries(np.array([2, 3])).tolist()
    [0, 2, 5]
    """
    result = np.zeros(len(lengths) + 1, np.intp)
    np.add.accumulate(lengths, out=result[1:], dtype=np.intp)
    return result


def spans(starts: Array, lengths: Array) -> Array:
    """Every index that the spans cover.

    >>> spans(np.array([10, 20]), np.array([2, 1])).tolist()
    [10, 11, 20]
    """
    indices: Array = (starts + lengths - np.add.accumulate(lengths)).repeat(lengths)
    indices += np.arange(len(indices))
    return indices


def where(mask: Array) -> Array:
    """The indices at which a one-dimensional mask is true.

    >>> where(np.array([False, True, True])).tolist()
    [1, 2]
    """
    return mask.nonzero()[0]


def as_rows(values: Array, lengths: Array) -> Array:
    """The rows stacked if they are equally long, or else as an array of arrays.

    >>> as_rows(np.arange(4), np.array([2, 2])).tolist()
    [[0, 1], [2, 3]]
    >>> [row.tolist() for row in as_rows(np.arange(4), np.array([1, 3]))]
    [[0], [1, 2, 3]]
    """
    width = lengths.max(initial=0)
    if (lengths == width).all():
        return values.reshape(len(lengths), width, *values.shape[1:])
    return np.fromiter(np.split(values, boundaries(lengths)[1:-1]), object, len(lengths))


def pad(values: Array, lengths: Array, width: int, fill: ArrayLike, side: str) -> Array:
    """The flat rows stacked, each padded to the width.

    >>> pad(np.array([1, 2, 3]), np.array([1, 2]), 3, 0, "left").tolist()
    [[0, 0, 1], [0, 2, 3]]
    """
    padded = np.zeros((len(lengths), width, *values.shape[1:]), values.dtype)
    if type(fill) is not int or fill:  # Zeros are there already.
        padded[...] = fill
    if values.size < _LONG_ROW * len(lengths):
        padded[real_places(lengths, width, side)] = values
        return padded
    source = 0
    for row, length in enumerate(lengths.tolist()):
        start = width - length if side == "left" else 0
        padded[row, start : start + length] = values[source : source + length]
        source += length
    return padded


def real_places(lengths: Array, width: int, side: str) -> Array:
    """Which places of the padded rows are not padding.

    >>> real_places(np.array([1, 2]), 2, "left").tolist()
    [[False, True], [True, True]]
    """
    places = np.arange(width)
    if side == "left":
        places = places[::-1]
    return places < lengths[:, None]


def round_up(length: int, multiple: int | None) -> int:
    """The length rounded up to the multiple, if there is one.

    >>> round_up(9, 8), round_up(9, None)
    (16, 9)
    """
    return -(-length // multiple) * multiple if multiple else length


def code_points(text: str) -> Array:
    """The text as an array, in the type that NumPy indexes with.

    >>> code_points("a猫").tolist()
    [97, 29483]
    """
    return np.frombuffer(text.encode("utf-32"), np.uint32, -1, 4).astype(np.intp)  # Past the BOM.


def text_of(codes: Array) -> str:
    """The text that has these code points.

    >>> text_of(np.array([97, 29483]))
    'a猫'
    """
    return codes.astype("<u4").tobytes().decode("utf-32-le")


class Lines(NamedTuple):
    """Texts as one string with a newline after each."""

    texts: Sequence[str]
    text: str
    codes: Array
    bounds: Array
    """Where each text starts, then the length of the whole."""


def join_lines(texts: Sequence[str]) -> Lines:
    """The texts as lines.

    >>> join_lines(["ab", "c"])[1:]
    ('ab\\nc\\n', array([97, 98, 10, 99, 10]), array([0, 3, 5]))
    """
    text = "\n".join([*texts, ""])
    codes = code_points(text)
    bounds = np.zeros(len(texts) + 1, np.intp)
    breaks = where(codes == ord("\n"))
    if len(breaks) == len(texts):  # No text holds a line break, so these are the ends.
        np.add(breaks, 1, bounds[1:])
        return Lines(texts, text, codes, bounds)
    return Lines(texts, text, codes, boundaries(lengths_of(texts) + 1))
