"""Rows as flat columns, and laying them out with special tokens and padding as the backend does."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from extra_tokenizers.utils.ragged import Array, boundaries, round_up, spans

NONE = -1
"""Stands for None in `word_ids` and `sequence_ids`."""
WORD_AND_SEQUENCE_IDS = ("word_ids", "sequence_ids")
OFFSETS = "offset_mapping"


class Rows(NamedTuple):
    """Rows end to end. An extra output's column holds entry numbers in its `Annotator`'s table."""

    lengths: Array
    columns: dict[str, Array]
    owners: Array | None = None
    """The example that each row comes from, if overflowing windows are returned."""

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
        self.slots = slots
        self.padding = padding
        self.sides = [slot.side for slot in slots]
        self.special_count = self.sides.count(None)
        self.values = {name: [slot.value(name) for slot in slots] for name in outputs}
        pad = Slot(None, padding.pad_id, padding.pad_type_id, 0) if padding else Slot(None, 0, 0)
        self.fills = {name: pad.value(name) for name in self.values}
        self.layouts = {name: self._lay_out(name) for name in self.values}
        # The padding is one more slot, at the start or the end.
        at = self._pad_slot = 0 if padding and padding.direction == "left" else len(slots)
        order = [*self.sides[:at], None, *self.sides[at:]]
        texts = sorted((side, slot) for slot, side in enumerate(order) if side is not None)
        self._text_slots = [slot for _, slot in texts]
        self._tables = {
            name: np.array([*values[:at], self.fills[name], *values[at:]], np.int64)
            for name, values in self.values.items()
        }
        self._is_zero = {name: not table.any() for name, table in self._tables.items()}

    def _lay_out(self, name: str) -> tuple[list[Any], list[tuple[int, list[int], list[Any]]]]:
        """Leading special tokens, then each text's index, fill value and following special tokens.

        >>> slots = [Slot(None, 101, 0), Slot(0, 0, 0), Slot(None, 102, 0)]
        >>> Template(slots, ["input_ids"], None).layouts
        {'input_ids': ([101], [(0, [0], [102])])}
        """
        layout: Any = [], []
        specials = layout[0]
        for side, value in zip(self.sides, self.values[name], strict=True):
            if side is None:
                specials.append((0, 0) if name == OFFSETS else value)
            else:
                layout[1].append((side, [value], specials := []))
        return layout  # type: ignore[no-any-return]

    @classmethod
    def learn(cls, example: Any, outputs: Iterable[str], padding: Padding | None) -> Self:
        """Read it off the backend's encoding of one token on each side."""
        tokens = zip(example.sequence_ids, example.ids, example.type_ids, strict=True)
        return cls([Slot(*token) for token in tokens], outputs, padding)

    def fill(self, texts: list[Rows], dtypes: Mapping[str, Any]) -> Rows:
        """The finished rows, with each output in its type from `dtypes`, or else int64.

        Each position gets the number of its slot, by which its values are looked up:

            sizes       1 1 1 1    1 2 1 0        for [CLS], the text, [SEP] and the padding
            slots       0 1 2 3    0 1 1 2
            input_ids   101 7 102 0   101 8 9 102

        >>> slots = [Slot(None, 101, 0), Slot(0, 0, 0), Slot(None, 102, 0)]
        >>> template = Template(slots, ["input_ids"], Padding(None, None, "right", 0, 0, "[PAD]"))
        >>> texts = Rows(np.array([1, 2]), {"input_ids": np.array([7, 8, 9])})
        >>> template.fill([texts], {}).columns["input_ids"].tolist()
        [101, 7, 102, 0, 101, 8, 9, 102]
        """
        lengths: Any = sum([text.lengths for text in texts], self.special_count)
        sizes = np.empty((len(lengths), len(self.sides) + 1), np.intp)
        sizes.fill(1)
        widths = lengths
        if self.padding:
            widths = np.maximum(lengths, self.padding.width(lengths.item(lengths.argmax())))
        sizes[:, self._pad_slot] = widths - lengths
        for slot, text in zip(self._text_slots, texts, strict=True):
            sizes[:, slot] = text.lengths
        slots = (np.arange(sizes.size) % sizes.shape[1]).repeat(sizes.ravel())

        columns = {}
        for name, table in self._tables.items():
            if self._is_zero[name]:
                shape = (len(slots), 2) if name == OFFSETS else len(slots)
                columns[name] = np.zeros(shape, dtypes.get(name, np.int64))
            else:
                columns[name] = (table.astype(dtypes[name]) if dtypes else table).take(slots)
        for slot, text in zip(self._text_slots, texts, strict=True):
            is_text = slots == slot
            for name, values in text.columns.items():
                if name in columns:
                    columns[name][is_text if values.ndim == 1 else is_text.nonzero()] = values
        return Rows(widths, columns)
