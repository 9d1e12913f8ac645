"""Checking the values that a user's tables, functions and calls give for an extra output."""

from typing import NamedTuple, Self

import numpy as np

from extra_tokenizers.encoding.token_output import TokenOutput
from extra_tokenizers.utils.ragged import Array


class ValueType(NamedTuple):
    """What an output's values must be."""

    name: str
    dtype: np.dtype[np.generic]
    shape: tuple[int, ...]
    row_count: int | None = None
    """If this is set, the values are row numbers in a table of so many `entries`."""

    @classmethod
    def of_entries(cls, output: TokenOutput) -> Self:
        """Return the type of what a token finally gets."""
        dtype = np.dtype(output.dtype)
        if dtype.kind not in "biuf" or dtype == np.uint64:
            raise TypeError(
                f"{output.name!r} needs a dtype of numbers that tensors have, not {output.dtype!r}."
            )
        table = output.by_id if output.entries is None else output.entries
        shape = output.shape
        if shape is None:
            shape = () if table is None else np.shape(table)[1:]
        if not isinstance(shape, tuple | list) or len(shape) > 1 or 0 in shape:
            raise ValueError(
                f"{output.name!r} must have one number or one vector for each token, as with "
                f"shape=() or shape=(4,), but its shape is {shape!r}."
            )
        return cls(output.name, dtype, tuple(shape))

    def check_all(self, values: object, source: str) -> Array:
        """Return a list of values as an array in this type. `source` names them in an error."""
        shape = self.shape if self.row_count is None else ()
        array = self._as_array(values, source)
        if array.shape == (0,):
            array = np.zeros((0, *shape), np.int64)
        if array.ndim == 0 or array.shape[1:] != shape:
            raise ValueError(
                f"{self.name!r}: {source} must hold values of the shape {shape}, but has the shape "
                f"{array.shape} in all. For vectors, declare the output with shape=(K,)."
            )
        if self.row_count is None:
            return self._fit(array, source)
        if array.dtype.kind == "f" or ((array < 0) | (array >= self.row_count)).any():
            raise ValueError(
                f"{self.name!r}: {source} must give rows from 0 to {self.row_count - 1}."
            )
        return array.astype(np.int64)

    def check_one(self, value: object, source: str) -> Array:
        """Return one value in this type. A single number fills a whole vector."""
        entry = self._fit(self._as_array(value, source), source)
        if entry.shape not in ((), self.shape):
            raise ValueError(f"{self.name!r}: {source} must have an entry's shape, {self.shape}.")
        return np.broadcast_to(entry, self.shape)

    def _as_array(self, values: object, source: str) -> Array:
        try:
            array = np.asarray(values)
        except ValueError:
            raise ValueError(f"{self.name!r}: {source} holds values of unequal sizes.") from None
        if array.dtype.kind not in "biuf":
            raise ValueError(f"{self.name!r}: {source} must hold numbers that fit {self.dtype}.")
        return array

    def _fit(self, given: Array, source: str) -> Array:
        """Convert the values to the dtype. Only a float may be rounded."""
        with np.errstate(all="ignore"):
            fitted = given.astype(self.dtype)
        is_float = self.dtype.kind == "f"
        is_lost = np.isinf(fitted) & ~np.isinf(given) if is_float else fitted != given
        if is_lost.any():
            raise ValueError(
                f"{self.name!r} is declared as {self.dtype}, which cannot hold the "
                f"{given[is_lost].flat[0]} from {source}."
            )
        return fitted
