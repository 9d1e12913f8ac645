"""The lengths of a field that other fields follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from extra_tokenizers.collators.arrays import are_sequences, is_sequence, plain
from extra_tokenizers.ragged import Array, lengths_of


@dataclass
class Layout:
    """The length of each sequence. Token ids for multiple choice have several in a row."""

    name: str
    lengths: Array
    choices: Array | None = None
    """How many sequences each row has."""

    @classmethod
    def of(cls, name: str, rows: Sequence[Any], *, may_have_choices: bool = False) -> Self:
        """Measure a field's rows.

        >>> Layout.of("input_ids", [[[5], [5, 6]], [[7, 8, 9]]], may_have_choices=True)
        Layout(name='input_ids', lengths=array([1, 2, 3]), choices=array([2, 1]))
        """
        if not are_sequences(rows):
            index = [*map(is_sequence, rows)].index(False)
            raise ValueError(f"{name!r} in row {index} must be a sequence, not {rows[index]!r}.")
        first = next((row[0] for row in rows if len(row)), None)
        if not (may_have_choices and is_sequence(plain(first))):
            return cls(name, lengths_of(rows))
        for index, row in enumerate(rows):
            if not all(is_sequence(plain(ids)) for ids in row):
                raise ValueError(f"{name!r} has choices of ids, but row {index} has single ids.")
        return cls(name, lengths_of([ids for row in rows for ids in row]), lengths_of(rows))

    @property
    def varies(self) -> bool:
        """Whether a field cannot have these lengths by chance."""
        return self.choices is not None or len(set(self.lengths.data)) > 1

    def matches(self, rows: Sequence[Any], size: int = 1) -> bool:
        """Whether a field's rows have `size` entries for each of this one's.

        >>> Layout("input_ids", np.array([1, 2])).matches([[0.5], [0.5, 0.5]])
        True
        """
        return _have_lengths(self._sequences(rows), self.lengths * size)

    def matches_inside(self, rows: Sequence[Any]) -> bool:
        """Whether a field's second axis has these lengths.

        >>> Layout("input_ids", np.array([2])).matches_inside([[[0, 1], [0, 1], [0, 1]]])
        True
        """
        rows = self._sequences(rows)
        if not (are_sequences(rows) and any(map(len, rows))):
            return False
        return all(
            is_sequence(inner := plain(item)) and len(inner) == length
            for row, length in zip(rows, self.lengths.tolist(), strict=True)
            for item in row
        )

    def _sequences(self, rows: Sequence[Any]) -> Sequence[Any]:
        """A field's value for each sequence, or none at all if it has other choices."""
        if self.choices is None:
            return rows
        fits = _have_lengths(rows, self.choices)
        return [plain(sequence) for row in rows for sequence in row] if fits else []


def _have_lengths(rows: Sequence[Any], lengths: Array) -> bool:
    return are_sequences(rows) and np.array_equal(lengths_of(rows), lengths)
