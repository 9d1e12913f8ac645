"""`TokenOutput`: an output with an entry for each token, beside transformers' own.

The engine carries one integer for each token, its *number*. That is a row of the output's table, or
without a table the entry itself. Numbers become entries only in the finished lists and arrays.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, DTypeLike

from extra_tokenizers.utils import packing
from extra_tokenizers.utils.ragged import Array, Lines


class TokenOutput:
    """Describes an extra output of a tokenizer. An entry is one number, or a vector.

    >>> TokenOutput("is_digit", by_character=lambda text: [char.isdigit() for char in text])
    TokenOutput('is_digit', shape=(), dtype='int32')

    Args:
        name: The key in a call's result, and the column in a dataset.
        by_id: A table with a value for each token id.
        by_character: A function from a whole text to an integer for each of its characters. A token
            gets that of its first character, or 0 if its offsets are empty. If that is 0, and
            there is a `by_id` too, it gets its id's.
        entries: With this, those values are numbers of rows in it. That is how `by_character` gives
            vectors or floats.
        dtype: The type in a dataset. A value that does not fit it is an error. Tensors are int64,
            float32 or bool.
        padding: The entry of padding.
        special: The entry of the special tokens that the call adds. The default is their `by_id`,
            or else `padding`.
        single_characters_only: A token of several characters gets 0 from `by_character`.
    """

    option: str | None = None
    """The option of a call by which the caller may give the characters' values."""

    def __init__(
        self,
        name: str,
        *,
        by_id: ArrayLike | None = None,
        by_character: Callable[[str], Sequence[int]] | None = None,
        entries: ArrayLike | None = None,
        dtype: DTypeLike = "int32",
        padding: ArrayLike = 0,
        special: ArrayLike | None = None,
        single_characters_only: bool = False,
    ) -> None:
        if by_id is None and by_character is None:
            raise TypeError(f"{name!r} needs by_id or by_character.")
        self.name = name
        self.dtype = np.dtype(dtype)
        if self.dtype.kind not in "biuf" or self.dtype == np.uint64:
            raise TypeError(f"{name!r} needs a dtype of numbers that tensors have, not {dtype!r}.")
        self.by_character = by_character
        self.single_characters_only = single_characters_only
        if entries is None and by_character is None:  # Then each id has a row of its own.
            entries = by_id
            by_id = np.arange(len(self._as_entries(entries, "by_id")))
        rows = None if entries is None else self._as_entries(entries, "entries")
        self.shape: tuple[int, ...] = () if rows is None else rows.shape[1:]
        self._row_count = None if rows is None else len(rows)
        self.id_numbers = None if by_id is None else self._as_numbers(by_id, "by_id")
        self.padding = self._as_entry(padding, "padding")
        special_entry = self.padding if special is None else self._as_entry(special, "special")
        self._specials_go_by_id = special is None and by_id is not None

        self._table = None
        if rows is None:
            self.padding_number = int(self.padding)
            self._special_number = int(special_entry)
        else:
            self._table = np.concatenate([rows, [self.padding, special_entry]])
            self.padding_number = len(rows)
            self._special_number = len(rows) + 1

    def __repr__(self) -> str:
        return f"TokenOutput({self.name!r}, shape={self.shape}, dtype={self.dtype.name!r})"

    # Checking values

    def _fitted(self, values: Any, source: str) -> Array:
        """The values in the output's type. Only a float may be rounded."""
        given = np.asarray(values)
        if given.dtype.kind not in "biuf":
            raise ValueError(f"{self.name!r}: {source} must hold numbers that fit {self.dtype}.")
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

    def _as_entries(self, values: Any, source: str) -> Array:
        entries = self._fitted(values, source)
        if entries.ndim not in (1, 2):
            raise ValueError(f"{self.name!r}: {source} must be a list of numbers or of vectors.")
        return entries

    def _as_entry(self, value: Any, source: str) -> Array:
        entry = self._fitted(value, source)
        if entry.shape not in ((), self.shape):
            raise ValueError(f"{self.name!r}: {source} must have an entry's shape, {self.shape}.")
        return np.broadcast_to(entry, self.shape)

    def _as_numbers(self, values: Any, source: str) -> Array:
        numbers = np.asarray(values)
        is_for_floats = self._row_count is None and self.dtype.kind == "f"
        if is_for_floats or numbers.ndim != 1 or (numbers.size and numbers.dtype.kind not in "biu"):
            raise ValueError(
                f"{self.name!r}: {source} must give single integers. For vectors or floats, pass "
                "them as entries=, and give the numbers of their rows."
            )
        if self._row_count is None:
            self._fitted(numbers, source)
        elif ((numbers < 0) | (numbers >= self._row_count)).any():
            raise ValueError(
                f"{self.name!r}: {source} must give rows from 0 to {self._row_count - 1}."
            )
        return numbers.astype(np.int64)

    def check_covers(self, id_count: int) -> None:
        if self.id_numbers is not None and len(self.id_numbers) < id_count:
            raise ValueError(
                f"{self.name!r}: by_id has {len(self.id_numbers):,} values, but the vocabulary "
                f"has {id_count:,} ids. Build it in extra_outputs, which sees added tokens too."
            )

    # Finding numbers

    def read_one(self, text: str) -> list[int]:
        """The number of each character."""
        assert self.by_character
        values = self.by_character(text)
        if len(values) != len(text):
            raise ValueError(
                f"{self.name!r}: by_character gave {len(values)} values for the {len(text)} "
                f"characters of {text[:20]!r}."
            )
        return self._as_numbers(values, "by_character").tolist()  # type: ignore[no-any-return]

    def read(self, lines: Lines) -> Array:
        """The same for many texts, with a 0 for each line break."""
        numbers = []
        for text in lines.texts:
            numbers += self.read_one(text)
            numbers.append(0)
        return np.array(numbers, np.int64)

    def parse(self, given: object, text: str, place: str) -> list[int]:
        """The numbers that a caller has chosen through `option`. `place` starts any error."""
        raise NotImplementedError

    def number_of_special(self, token_id: int) -> int:
        if self._specials_go_by_id and self.id_numbers is not None:
            return int(self.id_numbers[token_id])
        return self._special_number

    @property
    def number_dtype(self) -> DTypeLike:
        """The smallest type in which the engine may carry the numbers."""
        return self.dtype if self._table is None else np.min_scalar_type(len(self._table))

    # From numbers to entries

    def stored(self, numbers: Array) -> Array:
        """The entries in the output's own type."""
        if self._table is None:
            return numbers.astype(self.dtype, copy=False)
        return self._table.take(numbers, axis=0)

    def without_text(self, ids: Array) -> Array:
        """The entries of tokens that stand for no character, as a `[MASK]` that was put in does."""
        return self.stored(np.zeros_like(ids) if self.id_numbers is None else self.id_numbers[ids])

    @property
    def tensor_dtype(self) -> DTypeLike:
        return {"b": np.bool_, "f": np.float32}.get(self.dtype.kind, np.int64)

    def for_tensor(self, numbers: Array) -> Array:
        if self._table is None:
            return numbers.astype(self.tensor_dtype, copy=False)
        return self._wide_table.take(numbers, axis=0)

    @cached_property
    def _wide_table(self) -> Array:
        assert self._table is not None
        return self._table.astype(self.tensor_dtype)

    def listed(self, numbers: Iterable[int]) -> list[Any]:
        """One row's entries. Each vector is a new list, so that the caller may change it."""
        if self._table is None:
            return [*map(bool, numbers)] if self.dtype.kind == "b" else list(numbers)
        entries = map(self._lists.__getitem__, numbers)
        return [*map(list.copy, entries)] if self.shape else [*entries]

    def listed_rows(self, numbers: Array, rows: list[slice]) -> list[list[Any]]:
        """The same for many rows. `map` is measurably quicker here than a comprehension."""
        if not self.shape:
            return [*map(self.stored(numbers).tolist().__getitem__, rows)]
        entries = self._list_objects.take(numbers).tolist()
        return [[*map(list.copy, entries[row])] for row in rows]

    @cached_property
    def _lists(self) -> list[Any]:
        assert self._table is not None
        return self._table.tolist()  # type: ignore[no-any-return]

    @cached_property
    def _list_objects(self) -> Array:
        return np.fromiter(self._lists, object)

    def to_arrow(self, entries: Array, bounds: Array, packed: bool) -> pa.Array:
        """A column from all the rows' entries and the rows' boundaries."""
        if packed and self.is_packable:
            return packing.pack(entries.astype(np.int8, copy=False), bounds)
        values = pa.array(entries.ravel())
        if self.shape:
            values = pa.FixedSizeListArray.from_arrays(values, *self.shape)
        return pa.ListArray.from_arrays(pa.array(bounds, pa.int32()), values)

    @cached_property
    def is_packable(self) -> bool:
        """Single numbers are quick to fetch as they are. Any collator pads packed rows with 0."""
        if self._table is None or not self.shape or self.dtype.kind not in "iu":
            return False
        return packing.can_hold(self._table) and not self.padding.any()

    def fold(self, row: Any, length: int) -> Any:
        """A row of vectors that was laid flat, as `[length, size]`. Any other row as it is."""
        return packing.fold(row, length, self.shape[0], self.is_packable) if self.shape else row
