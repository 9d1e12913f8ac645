"""`Field`: which axes of a value are padded, and with what."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from extra_tokenizers.utils.ragged import Array

if TYPE_CHECKING:
    import torch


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
    """Copy a field with other values for some keyword arguments, which are not checked again."""
    other = object.__new__(Field)
    vars(other).update(vars(field), **changes)
    return other


def _exact_type(dtype: Any) -> str:
    """Return the name of a NumPy or torch type."""
    with suppress(TypeError):
        exact = np.dtype(str(dtype).removeprefix("torch.") if "torch" in str(dtype) else dtype)
        if exact.kind in "biuf":
            return exact.name
    raise TypeError(
        f"dtype must be int, float, bool, object or a NumPy number type, not {dtype!r}."
    )


def _as_code(fill: Array) -> str:
    """Write a fill as Python code, in few characters.

    >>> _as_code(np.array([0, np.inf])), _as_code(np.zeros((2, 64), int))
    ("[0.0, float('inf')]", '[[0] * 64] * 2')
    """
    if fill.size > 8 and (fill == fill[0]).all():
        return f"[{_as_code(fill[0])}] * {len(fill)}"
    return repr(fill.tolist()).replace("inf", "float('inf')").replace("nan", "float('nan')")
