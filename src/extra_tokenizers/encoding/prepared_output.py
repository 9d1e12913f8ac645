"""`PreparedOutput`: what the engine builds from a `TokenOutput`.

The engine carries one integer for each token, its *number*. Only in the finished lists and arrays
does a number become an *entry*, which is what the user sees. There are three kinds of output:

    single integers     The number is the entry.
    with `entries=`     The number is a row of that table.
    vectors or floats   The number is a row of a table that starts with zeros, and then `by_id`.
                        A call adds a row for each value from `by_character` or from the caller.
"""

import copy
from collections.abc import Sequence
from functools import cached_property, singledispatch
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from extra_tokenizers.encoding import given_values, placing
from extra_tokenizers.encoding.token_output import TokenOutput
from extra_tokenizers.encoding.tokens import Offsets
from extra_tokenizers.encoding.values import ValueType
from extra_tokenizers.utils import packing
from extra_tokenizers.utils.batch import Given, Side
from extra_tokenizers.utils.ragged import Array, Lines


class PreparedOutput:
    """An extra output with its values checked, and its tables built."""

    def __init__(self, description: TokenOutput) -> None:
        entry_type = ValueType.of_entries(description)
        self.name, self.dtype, self.shape, _ = entry_type
        self.option = self.name
        """The option of a call by which the caller gives values."""
        self.by_character = description.by_character
        self.single_characters_only = description.single_characters_only
        self.must_be_given = description.by_id is None and self.by_character is None
        self.padding = entry_type.check_one(description.padding, "padding")
        special = self.padding
        if description.special is not None:
            special = entry_type.check_one(description.special, "special")
        self.specials_go_by_id = description.special is None and description.by_id is not None

        rows = None
        self._value_type = entry_type
        if description.entries is not None:
            rows = entry_type.check_all(description.entries, "entries")
            self._value_type = entry_type._replace(row_count=len(rows))
        self.adds_rows = rows is None and (bool(self.shape) or self.dtype.kind == "f")
        """Whether a call's values become new rows. Then the call must use `for_one_call`."""
        self._added_rows: list[Array] | None = None

        by_id = None
        if description.by_id is not None:
            by_id = self._value_type.check_all(description.by_id, "by_id")
        if self.adds_rows:
            rows = np.zeros((1, *self.shape), self.dtype)
            if by_id is not None:
                rows = np.concatenate([rows, by_id])
                by_id = np.arange(1, len(rows))
        self.id_numbers = None if by_id is None else by_id.astype(np.int64)

        self._table = None if rows is None else np.concatenate([rows, [self.padding, special]])
        self.padding_number = int(self.padding) if rows is None else len(rows)
        self.special_number = int(special) if rows is None else len(rows) + 1
        self.is_packable = self._can_be_packed()

    def check_covers(self, id_count: int) -> None:
        """Refuse a table by id that is too short for the vocabulary."""
        if self.id_numbers is not None and len(self.id_numbers) < id_count:
            raise ValueError(
                f"{self.name!r}: by_id has {len(self.id_numbers):,} values, but the vocabulary "
                f"has {id_count:,} ids. Build it in extra_outputs, which sees added tokens too."
            )

    def for_one_call(self) -> Self:
        """Return a copy to which a call can add its rows."""
        other = copy.copy(self)
        other._added_rows = []
        return other

    # Finding each token's number

    def parse(
        self, rows: list[object], texts: Sequence[Side], option: str, first_row: int
    ) -> Given:
        """Check the values that a caller has given through `option`, a row for each text."""
        return given_values.parse(
            self._value_type, self.must_be_given, rows, texts, option, first_row
        )

    def number_tokens(self, ids: Array, places: placing.Places, given: Given | None) -> Array:
        """Return the numbers of the texts' own tokens. The caller's values replace the defaults."""
        if self.by_character is None or (given and given.is_set.all()):
            numbers = self.numbers_by_id(ids)
        else:
            lines, starts, lengths = placing.skip_blanks(places.in_sentences(with_spaces=True))
            numbers = placing.place(self, self._read(lines), ids, starts, lengths)
        if given is None:
            return numbers
        # A token that stands for no character has the index -1, which finds the appended item.
        indices = places.given_indices()
        is_set = np.append(given.is_set, False).take(indices)
        return np.where(is_set, np.append(self._number(given.values), 0).take(indices), numbers)

    def number_short_text(self, text: str, ids: list[int], offsets: Offsets) -> list[int]:
        """Return what `number_tokens` would for one text, in plain Python."""
        if self.by_character is None:
            return placing.place_in_lists(self, None, ids, offsets)
        by_char = self._number(self._values_of(text)).tolist()
        return placing.place_in_lists(self, by_char, ids, placing.skip_blanks_in(text, offsets))

    def numbers_by_id(self, ids: Array) -> Array:
        """Return the numbers that tokens have without a text."""
        if self.id_numbers is None:
            return np.zeros(ids.shape, np.int64)
        return self.id_numbers.take(ids)

    def number_of_special(self, token_id: int) -> int:
        """Return the number of a special token that the call adds."""
        if self.specials_go_by_id and self.id_numbers is not None:
            return int(self.id_numbers[token_id])
        return self.special_number

    @property
    def number_dtype(self) -> DTypeLike:
        """The smallest type in which the engine may carry the numbers."""
        if self._table is None:
            return self.dtype
        return np.int64 if self.adds_rows else np.min_scalar_type(len(self._table))

    def _read(self, lines: Lines) -> Array:
        """Return the number of each character, with a 0 for the line break after each text."""
        numbers = self._number(np.concatenate([*map(self._values_of, lines.texts)]))
        return placing.with_line_breaks(numbers, lines)

    def _values_of(self, text: str) -> Array:
        assert self.by_character
        values = self._value_type.check_all(self.by_character(text), "by_character")
        if len(values) != len(text):
            raise ValueError(
                f"{self.name!r}: by_character gave {len(values)} values for the {len(text)} "
                f"characters of {text[:20]!r}."
            )
        return values

    def _number(self, values: Array) -> Array:
        """Return the numbers of checked values. A value of all zeros has the number 0."""
        if not self.adds_rows:
            return values.astype(np.int64)
        assert self._table is not None
        assert self._added_rows is not None
        is_new = values.any(axis=1) if self.shape else values != 0
        last_number = len(self._table) + sum(map(len, self._added_rows)) - 1
        self._added_rows.append(values[is_new])
        return np.where(is_new, last_number + is_new.cumsum(), 0)

    # From numbers to entries

    def stored(self, numbers: Array) -> Array:
        """Return the entries in the output's own type."""
        if self._table is None:
            return numbers.astype(self.dtype, copy=False)
        if not self._added_rows:
            return self._table.take(numbers, axis=0)
        entries = self._table.take(numbers, axis=0, mode="clip")
        is_added = numbers >= len(self._table)
        entries[is_added] = np.concatenate(self._added_rows)[numbers[is_added] - len(self._table)]
        return entries

    def without_text(self, ids: Array) -> Array:
        """Return the entries of tokens that stand for no character, such as an inserted mask."""
        return self.stored(self.numbers_by_id(ids))

    @property
    def tensor_dtype(self) -> DTypeLike:
        return {"b": np.bool_, "f": np.float32}.get(self.dtype.kind, np.int64)

    def for_tensor(self, numbers: Array) -> Array:
        """Return the entries in the type that a model takes."""
        if self._table is None or self.adds_rows:
            return self.stored(numbers).astype(self.tensor_dtype, copy=False)
        return self._wide_table.take(numbers, axis=0)

    @cached_property
    def _wide_table(self) -> Array:
        assert self._table is not None
        return self._table.astype(self.tensor_dtype)

    def listed(self, numbers: list[int]) -> list[Any]:
        """Return one row's entries. Each vector is a new list, so that the caller may change it."""
        if self._table is None:
            return [*map(bool, numbers)] if self.dtype.kind == "b" else list(numbers)
        if self.adds_rows:
            return list(self.stored(np.array(numbers, np.int64)).tolist())
        entries = map(self._lists.__getitem__, numbers)
        return [*map(list.copy, entries)] if self.shape else [*entries]

    def listed_rows(self, numbers: Array, rows: list[slice]) -> list[list[Any]]:
        """Return many rows' entries. `map` is measurably quicker here than a comprehension."""
        if self.adds_rows or not self.shape:
            return [*map(self.stored(numbers).tolist().__getitem__, rows)]
        entries = self._list_objects.take(numbers).tolist()
        return [[*map(list.copy, entries[row])] for row in rows]

    @cached_property
    def _lists(self) -> list[Any]:
        assert self._table is not None
        return list(self._table.tolist())

    @cached_property
    def _list_objects(self) -> Array:
        return np.fromiter(self._lists, object)

    def to_arrow(self, entries: Array, bounds: Array, packed: bool) -> pa.Array:
        """Return a column, from all the rows' entries and the rows' boundaries."""
        if packed and self.is_packable:
            if self.adds_rows and not packing.can_hold(entries):
                raise ValueError(
                    f"{self.name!r} is given a value outside 0 to 127, which packed=True cannot "
                    "store. Leave packed off."
                )
            return packing.pack(entries.astype(np.int8, copy=False), bounds)
        values = pa.array(entries.ravel())
        if self.shape:
            values = pa.FixedSizeListArray.from_arrays(values, *self.shape)
        return pa.ListArray.from_arrays(pa.array(bounds, pa.int32()), values)

    def _can_be_packed(self) -> bool:
        """Return whether all entries are known to be vectors of small integers.

        Single numbers are quick to fetch as they are. Any collator pads packed rows with 0.
        """
        if self._table is None or not self.shape or self.dtype.kind not in "iu":
            return False
        if self.adds_rows and (self.by_character or self.must_be_given):
            return False
        return packing.can_hold(self._table) and not self.padding.any()

    def fold(self, row: Any, length: int) -> Any:
        """Return a flat row of vectors as `[length, size]`, and any other row as it is."""
        return packing.fold(row, length, self.shape[0], self.is_packable) if self.shape else row


@singledispatch
def prepare(description: TokenOutput) -> PreparedOutput:
    """Build the engine's form of an output. A subclass of `TokenOutput` may register its own."""
    if not isinstance(description, TokenOutput):
        raise TypeError(f"extra_outputs must give TokenOutputs, but gave {description!r}.")
    return PreparedOutput(description)
