"""`Column`: one field's values through a batch."""

from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from extra_tokenizers.collators import arrays, names
from extra_tokenizers.encoding.prepared_output import PreparedOutput
from extra_tokenizers.utils import packing
from extra_tokenizers.utils.containers import from_tensor
from extra_tokenizers.utils.ragged import Array, lengths_of


class Column:
    """A field's value in each row. `inner` is the column of those values' own items, and so on.

    >>> column = Column("input_ids", [[[5], [5, 6]], [[7, 8, 9]]])
    >>> column.lengths, column.inner.lengths, column.inner.owners()
    (array([2, 1]), array([1, 2, 3]), array([0, 0, 1]))
    """

    def __init__(
        self,
        name: str,
        values: list[Any],
        outer: "Column | None" = None,
        output: PreparedOutput | None = None,
    ) -> None:
        self.name = name
        self.output = output
        """The tokenizer's extra output that this field is, if it is one."""
        self.outer = outer
        self.depth: int = outer.depth + 1 if outer else 0
        is_plain = {list, int, bytes, str}.issuperset(map(type, values))
        self.values = values if is_plain else [*map(from_tensor, values)]
        self.is_packed = not output and bool(values) and packing.is_packed(self.values[0])
        """Whether these are rows that another tokenizer has packed."""
        if output or self.is_packed:
            self.values = packing.unpack_all(name, self.values)
        self.has_sequences = arrays.are_sequences(self.values)

    @cached_property
    def lengths(self) -> Array:
        """The length of each value, or -1 for one that is no sequence."""
        if self.has_sequences:
            return lengths_of(self.values)
        return np.array([len(value) if arrays.is_sequence(value) else -1 for value in self.values])

    @cached_property
    def inner(self) -> "Column":
        return Column(self.name, [*chain.from_iterable(self.values)], self, self.output)

    def owners(self, depth: int = 0) -> Array:
        """Return, for each value, the index of the value at `depth` around it: at 0, its row."""
        if self.outer is None or self.depth == depth:
            return np.arange(len(self.values))
        return self.outer.owners(depth).repeat(self.outer.lengths)

    def lengths_in(self, leader: "Column") -> Array:
        """Return, for each value, the length of the leader's value that it lies in or beside."""
        if self.depth == leader.depth:
            return leader.lengths
        return leader.lengths[self.owners(leader.depth)]

    @property
    def is_numeric(self) -> bool:
        """Whether the values are sequences, and the first thing in them is a number."""
        return self.has_sequences and arrays.starts_with_number(self.values)

    @cached_property
    def integers(self) -> Array | None:
        """The values' entries end to end, if they are lists of plain integers, as most are."""
        are_lists = {list}.issuperset(map(type, self.values)) and any(self.values)
        return arrays.plain_integers([*filter(None, self.values)]) if are_lists else None

    @cached_property
    def kinds(self) -> set[str]:
        """The kinds of thing in the values at any depth, by the letters of `arrays.kinds`."""
        if self.integers is not None:
            return {"i"}
        return arrays.kinds(self.values)

    @cached_property
    def numbers(self) -> Array:
        """Every number in the values, at any depth."""
        if self.integers is not None:
            return self.integers.ravel()
        return np.concatenate([np.zeros(0), *map(arrays.all_numbers, self.values)])

    @property
    def entry_shape(self) -> tuple[int, ...] | None:
        """The shape of one token's entry, where that is known."""
        if self.output:
            return self.output.shape
        return (2,) if names.kind(self.name) == "offset_mapping" else None

    @property
    def is_output(self) -> bool:
        """Whether a tokenizer has made this field."""
        return bool(self.output or names.is_output(self.name) or self.has_packed_rows)

    @cached_property
    def has_packed_rows(self) -> bool:
        """Whether another tokenizer has packed the rows, or the choices in them."""
        first = self.values[0] if self.has_sequences and self.values else []
        return self.is_packed or any(map(packing.is_packed, first[:1]))

    @property
    def ndim(self) -> int:
        """How many axes a value has, by the first of them that is not empty."""
        count = 0
        items = self.values
        while items and arrays.is_sequence(from_tensor(items[0])):
            count += 1
            items = [*next(filter(len, items), ())[:1]]
        return count

    @property
    def is_nested(self) -> bool:
        """Whether the values are sequences, and the first of their items is one too."""
        items = chain.from_iterable(self.values) if self.has_sequences else iter(())
        return arrays.is_sequence(from_tensor(next(items, None)))

    @property
    def varies(self) -> bool:
        return len(set(self.lengths.tolist())) > 1

    def follows(self, ids: "Column", size: int = 1) -> bool:
        """Return whether there are `size` entries for each of the ids, choice by choice.

        >>> Column("weights", [[0.5], [0.5, 0.5]]).follows(Column("input_ids", [[5], [5, 6]]))
        True
        """
        beside = self._beside(ids)
        return beside is not None and beside.lengths.data == (ids.lengths * size).data

    def follows_inside(self, ids: "Column") -> bool:
        """Return whether the second axis has the lengths of the ids.

        >>> Column("position_ids", [[[0, 1]] * 3]).follows_inside(Column("input_ids", [[5, 6]]))
        True
        """
        beside = self._beside(ids)
        if beside is None or not beside.is_nested:
            return False
        return np.array_equal(beside.inner.lengths, ids.lengths.repeat(beside.lengths))

    def has_grids_of(self, ids: "Column") -> bool:
        """Return whether each value is several L×L grids, where L is the number of ids.

        >>> Column("labels", [[[[0, 1], [0, 0]]] * 3]).has_grids_of(Column("input_ids", [[5, 6]]))
        True
        """
        if ids.outer or not (self.has_sequences and self.ndim == 3 and self.follows_inside(ids)):
            return False
        grid_rows = self.inner.inner
        return np.array_equal(grid_rows.lengths, grid_rows.lengths_in(ids))

    def _beside(self, ids: "Column") -> "Column | None":
        """This field at the depth of the ids. None if it has other choices than they have."""
        if ids.outer is None:
            return self
        return self.inner if np.array_equal(self.lengths, ids.outer.lengths) else None
