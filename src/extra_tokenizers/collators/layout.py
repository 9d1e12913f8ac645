"""The shape of a batch's token ids, which per-token fields are checked against."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from extra_tokenizers.collators import fields
from extra_tokenizers.collators.arrays import is_sequence, plain
from extra_tokenizers.pinyin.spelling import WIDTH
from extra_tokenizers.ragged import Array, lengths_of


@dataclass
class Layout:
    """The length of each sequence of ids. With multiple choice, a row has several sequences."""

    name: str
    lengths: Array
    choices: int | None

    @classmethod
    def of(cls, name: str, rows: Sequence[Any]) -> Self:
        for index, row in enumerate(rows):
            if not is_sequence(row):
                raise ValueError(f"{name!r} in row {index} must be a sequence of ids, not {row!r}.")
        if not (len(rows[0]) and is_sequence(plain(rows[0][0]))):
            return cls(name, lengths_of(rows), None)
        for index, row in enumerate(rows):
            if len(row) != len(rows[0]) or not all(is_sequence(plain(ids)) for ids in row):
                raise ValueError(
                    f"{name!r} has {len(rows[0])} choices in row 0, each a sequence of ids, but "
                    f"row {index} has {len(row)} items. Every row needs the same choices."
                )
        return cls(name, lengths_of([ids for row in rows for ids in row]), len(rows[0]))

    def sequences(self, name: str, rows: Sequence[Any]) -> list[Any]:
        """A field's rows as one sequence for each sequence of ids, or a ValueError."""
        if self.choices is None:
            found = list(rows)
        else:
            for index, row in enumerate(rows):
                self._check(name, row, self.choices, f"row {index}", "choices")
            found = [plain(sequence) for row in rows for sequence in row]
        pinyin = fields.kind(name) == "pinyin_ids"
        for index, length in enumerate(self.lengths.tolist()):
            sequence = found[index]
            if pinyin and _is_flat(sequence, length):
                found[index] = [sequence[at : at + WIDTH] for at in range(0, len(sequence), WIDTH)]
            elif not (is_sequence(sequence) and len(sequence) == length):
                self._check(name, sequence, length, self._describe(index), "tokens")
        return found

    def by_row(self, padded: Array) -> Array:
        """`[B * C, ...]` as `[B, C, ...]`, if there are choices."""
        if self.choices is None:
            return padded
        return padded.reshape(len(padded) // self.choices, self.choices, *padded.shape[1:])

    def _describe(self, index: int) -> str:
        if self.choices is None:
            return f"row {index}"
        return f"row {index // self.choices}, choice {index % self.choices}"

    def _check(self, name: str, value: Any, expected: int, where: str, unit: str) -> None:
        if not (is_sequence(value) and len(value) == expected):
            found = f"{len(value)} entries" if is_sequence(value) else f"the value {value!r}"
            raise ValueError(
                f"{name!r} has {found} in {where}, but {self.name!r} has {expected} {unit} there."
            )


def _is_flat(sequence: Any, length: int) -> bool:
    if not (length and is_sequence(sequence) and len(sequence) == length * WIDTH):
        return False
    return not is_sequence(plain(sequence[0]))
