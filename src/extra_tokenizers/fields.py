"""`Field`: which axes of a value are padded, with what, and how it is stored."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, DTypeLike

from extra_tokenizers.utils.ragged import Array

if TYPE_CHECKING:
    import torch

# NumPy and Arrow end a byte string at a zero, so a packed row holds each value plus one. Its last
# byte shows that it is whole. 0.2.0 wrote the values as they are, and another last byte.
_END = 0xFE
_END_OF_0_2 = 0xFF

IF_PACKED = (
    "A row that was encoded with packed=True cannot be sliced or joined: truncate when encoding, "
    "or leave packed off."
)
"""Advice for an extra output of the wrong shape. Chaining packed rows gives single numbers."""

DECLARED: dict[str, "TokenField"] = {}
"""The extra outputs of this package's tokenizers, by name."""


@dataclass(frozen=True, init=False, repr=False)
class Field:
    """Describes one row's value, so that a collator need not guess how to pad it.

    >>> Field("input_ids", "input_ids", fill=-100)  # An L×L grid of labels.
    Field('input_ids', 'input_ids', fill=-100)

    Args:
        *axes: One for each leading axis that gets padded: the name of the field whose length it
            follows, or None for its own longest. Any further axes have a fixed size.
        fill: What to pad with. The default goes by the field's name, and is 0 for most.
        points_into: The values are positions in this field, and move when it is padded on the
            left. Negative ones never move.
        dtype: The type in every batch: `int`, `float` or `bool`, an exact one such as `"float16"`,
            or `object` to pass the values on as a list.
        concat: Join the rows along their first axis, with no batch axis and no padding.
    """

    axes: tuple[str | None, ...]
    fill: Any
    points_into: str | None
    dtype: Any = None
    concat: bool = False

    def __init__(
        self,
        *axes: str | None,
        fill: ArrayLike | None = None,
        points_into: str | None = None,
        dtype: "DTypeLike | torch.dtype | None" = None,
        concat: bool = False,
    ) -> None:
        for name in (*axes, points_into):
            if not isinstance(name, str | None):
                raise TypeError(f"Field takes the name of a field or None, but got {name!r}.")
        if fill is not None and np.asarray(fill).dtype.kind not in "biuf":
            raise TypeError(f"fill must be a number or an entry of numbers, not {fill!r}.")
        if concat and (axes or points_into):
            raise TypeError("A field with concat=True is not padded, so it takes no axes.")
        if dtype is not None and not any(
            dtype is builtin for builtin in (int, float, bool, object)
        ):
            dtype = _exact_type(dtype)
        vars(self).update(axes=axes, fill=fill, points_into=points_into, dtype=dtype, concat=concat)

    def __repr__(self) -> str:
        arguments = [*map(repr, self.axes)]
        if self.fill is not None:
            arguments.append(f"fill={_as_code(np.asarray(self.fill))}")
        if self.points_into is not None:
            arguments.append(f"points_into={self.points_into!r}")
        if self.dtype is not None:
            arguments.append(f"dtype={getattr(self.dtype, '__name__', repr(self.dtype))}")
        if self.concat:
            arguments.append("concat=True")
        return f"Field({', '.join(arguments)})"


def changed(field: Field, **changes: Any) -> Field:
    """A field with other values for some of its keyword arguments, which are not checked again."""
    other = object.__new__(Field)
    vars(other).update(vars(field), **changes)
    return other


def _exact_type(dtype: Any) -> str:
    """The name of a NumPy or torch type."""
    with suppress(TypeError):
        exact = np.dtype(str(dtype).removeprefix("torch.") if "torch" in str(dtype) else dtype)
        if exact.kind in "biuf":
            return exact.name
    raise TypeError(
        f"dtype must be int, float, bool, object or a NumPy number type, not {dtype!r}."
    )


def _as_code(fill: Array) -> str:
    """Python for a fill, in few characters.

    >>> _as_code(np.array([0, np.inf])), _as_code(np.zeros((2, 64), int))
    ("[0.0, float('inf')]", '[[0] * 64] * 2')
    """
    if fill.size > 8 and (fill == fill[0]).all():
        return f"[{_as_code(fill[0])}] * {len(fill)}"
    return repr(fill.tolist()).replace("inf", "float('inf')").replace("nan", "float('nan')")


class TokenField:
    """A tokenizer's extra output: `size` small integers for each token, and zeros for padding.

    A row is held as `[L, size]`, flat as `[L * size]`, or packed into one `bytes` value.
    """

    dtype = np.dtype(np.int8)
    fill = 0

    def __init__(self, size: int) -> None:
        self.size = size

    def to_arrow(self, entries: Array, bounds: Array, packed: bool = False) -> pa.Array:
        """A column from all the rows' entries and the rows' boundaries.

        >>> TokenField(2).to_arrow(np.int8([[1, 2], [3, 0]]), np.array([0, 1, 2]), True).to_pylist()
        [b'\\x02\\x03\\xfe', b'\\x04\\x01\\xfe']
        """
        if not packed:
            values = pa.FixedSizeListArray.from_arrays(pa.array(entries.ravel()), self.size)
            return pa.ListArray.from_arrays(pa.array(bounds, pa.int32()), values)
        bounds = bounds * self.size
        data = np.insert(entries.view(np.uint8).ravel() + 1, bounds[1:], _END)
        offsets = pa.array(bounds + np.arange(len(bounds)), pa.int32())
        buffers = [None, offsets.buffers()[1], pa.py_buffer(data)]
        return pa.Array.from_buffers(pa.binary(), len(bounds) - 1, buffers)

    def unpack(self, name: str, row: Any) -> Any:
        """A packed row as an `[L, size]` array. Any other row as it is.

        >>> TokenField(2).unpack("pairs", b"\\x02\\x03\\x04\\x01\\xfe").tolist()
        [[1, 2], [3, 0]]
        """
        if isinstance(row, np.ndarray):
            row = row if row.ndim else row.item()
        elif type(row) is not bytes and isinstance(row, pa.Scalar):
            row = row.as_py()
        if not isinstance(row, bytes):
            return row
        if len(row) % self.size != 1 or row[-1] not in (_END, _END_OF_0_2):
            raise ValueError(
                f"{name!r} holds {len(row)} bytes that are not a whole packed row. {IF_PACKED}"
            )
        values = np.ndarray((len(row) // self.size, self.size), np.uint8, row)
        return (values - (row[-1] == _END)).view(self.dtype)

    def unpack_all(self, name: str, rows: list[Any]) -> list[Any]:
        """`unpack` for each row, and at once where all are packed."""
        types = set(map(type, rows))
        if types <= {list, int}:
            return rows
        if types == {bytes} and all(len(row) % self.size == 1 and row[-1] == _END for row in rows):
            as_one_row = b"".join([row[:-1] for row in rows]) + bytes([_END])
            entries = self.unpack(name, as_one_row)
            bounds = accumulate([len(row) // self.size for row in rows], initial=0)
            return [entries[start:end] for start, end in pairwise(bounds)]
        return [self.unpack(name, row) for row in rows]

    def fold(self, row: Sequence[Any], length: int) -> Any:
        """A flat row for `length` tokens as `[length, size]`. Any other, or packed bytes, as it is.

        >>> TokenField(2).fold([1, 2, 3, 4], 2).tolist()
        [[1, 2], [3, 4]]
        """
        is_flat = length and len(row) == length * self.size and np.ndim(row[0]) == 0
        if is_flat and _END not in row and _END_OF_0_2 not in row:
            return np.reshape(row, (length, self.size))
        return row
