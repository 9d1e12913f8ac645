"""Rows as flat columns, and laying them out with special tokens and padding as the backend does."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from extra_tokenizers.ragged import Array, boundaries, place, round_up, spans

NONE = -1
"""Stands for None in `word_ids` and `sequence_ids`."""
PLACES = ("word_ids", "sequence_ids")
OFFSETS = "offset_mapping"


class Rows(NamedTuple):
    """Rows end to end. An extra output's column holds row numbers in its `Annotator`'s table."""

    lengths: Array
    columns: dict[str, Array]
    owners: Array | None = None
    """The example that each row comes from, if overflow was asked for."""

    @classmethod
    def concatenate(cls, parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        columns = {
            name: np.concatenate([part.columns[name] for part in parts])
            for name in parts[0].columns
        }
        return cls(np.concatenate([part.lengths for part in parts]), columns)

    def select(self, owners: Array, firsts: Array, counts: Array) -> "Rows":
        """New rows, each a span of one of these.

        >>> rows = Rows(np.array([3, 2]), {"input_ids": np.arange(5)})
        >>> rows.select(np.array([0, 1]), np.array([1, 0]), np.array([2, 1])).columns
        {'input_ids': array([1, 2, 3])}
        """
        indices = spans(boundaries(self.lengths).take(owners) + firsts, counts)
        return Rows(counts, {name: each.take(indices, 0) for name, each in self.columns.items()})


class Padding(NamedTuple):
    """The arguments of the backend's `enable_padding`. Without `length`, the longest row counts."""

    length: int | None
    pad_to_multiple_of: int | None
    direction: str
    pad_id: int
    pad_type_id: int
    pad_token: str

    def width(self, longest: int) -> int:
        return round_up(longest if self.length is None else self.length, self.pad_to_multiple_of)


class Slot(NamedTuple):
    """One of the texts (`side` is 0 or 1), or a special token (`side` is None)."""

    side: int | None
    token_id: int
    type_id: int
    attended: int = 1

    def value(self, output: str) -> int:
        """What this slot's tokens have in an output, where a text has no column of its own."""
        return {
            "input_ids": self.token_id,
            "token_type_ids": self.type_id,
            "attention_mask": self.attended,
            "special_tokens_mask": int(self.side is None),
            "sequence_ids": NONE if self.side is None else self.side,
            "word_ids": NONE,
        }.get(output, 0)


class Template:
    """The order of texts and special tokens in a row, and what each of them puts in each output."""

    def __init__(self, slots: list[Slot], outputs: Iterable[str], padding: Padding | None) -> None:
        self.slots, self.padding = slots, padding
        self.sides = [slot.side for slot in slots]
        self.special_count = self.sides.count(None)
        self.values = {name: [slot.value(name) for slot in slots] for name in outputs}
        # Without padding, any fill will do. This one saves writing the mask token by token.
        pad = Slot(None, padding.pad_id, padding.pad_type_id, 0) if padding else Slot(0, 0, 0)
        self.fills = {name: pad.value(name) for name in self.values}

    @classmethod
    def learn(cls, example: Any, outputs: Iterable[str], padding: Padding | None) -> Self:
        """Read it off the backend's encoding of one token on each side."""
        tokens = zip(example.sequence_ids, example.ids, example.type_ids, strict=True)
        return cls([Slot(*token) for token in tokens], outputs, padding)

    def fill(self, texts: list[Rows], dtypes: Mapping[str, Any]) -> Rows:
        """The finished rows, with each output in its type from `dtypes`, or else int64.

        >>> slots = [Slot(None, 101, 0), Slot(0, 0, 0), Slot(None, 102, 0)]
        >>> texts = Rows(np.array([1, 2]), {"input_ids": np.array([7, 8, 9])})
        >>> Template(slots, ["input_ids"], None).fill([texts], {})[:2]
        (array([3, 4]), {'input_ids': array([101,   7, 102, 101,   8,   9, 102])})
        """
        lengths: Any = sum([text.lengths for text in texts], self.special_count)
        widths, direction = lengths, "right"
        if padding := self.padding:
            widths = np.maximum(lengths, padding.width(lengths.item(lengths.argmax())))
            direction = padding.direction
        bounds, position = place(lengths, widths, direction)
        targets = []
        for side in self.sides:
            targets.append(position if side is None else spans(position, texts[side].lengths))
            if len(targets) < len(self.sides):
                position = position + (1 if side is None else texts[side].lengths)

        size, columns = bounds.item(-1), {}
        for name, values in self.values.items():
            shape = (size, 2) if name == OFFSETS else size
            columns[name] = column = np.zeros(shape, dtypes.get(name, np.int64))
            if fill := self.fills[name]:
                column.fill(fill)
            for side, target, value in zip(self.sides, targets, values, strict=True):
                if side is not None and name in texts[side].columns:
                    column[target] = texts[side].columns[name]
                elif value != fill:
                    column[target] = value
        return Rows(widths, columns)
