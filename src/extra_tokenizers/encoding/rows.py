"""Rows as flat columns, and laying them out with special tokens and padding as the backend does."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike
from tokenizers import Encoding

from extra_tokenizers.encoding.prepared_output import PreparedOutput
from extra_tokenizers.utils.ragged import Array, boundaries, round_up, spans

NONE = -1
"""Stands for None in `word_ids` and `sequence_ids`."""
WORD_AND_SEQUENCE_IDS = ("word_ids", "sequence_ids")
OFFSETS = "offset_mapping"


class Rows(NamedTuple):
    """Rows end to end.

    Inside the engine, an extra output's column holds its numbers: see `prepared_output.py`.
    `Call.to_rows` replaces them by the entries.
    """

    lengths: Array
    columns: dict[str, Array]
    examples: Array | None = None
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

    def select(self, rows: Array, firsts: Array, counts: Array) -> "Rows":
        """New rows, each a span of one of these.

        >>> rows = Rows(np.array([3, 2]), {"input_ids": np.arange(5)})
        >>> rows.select(np.array([0, 1]), np.array([1, 0]), np.array([2, 1])).columns
        {'input_ids': array([1, 2, 3])}
        """
        indices = spans(boundaries(self.lengths).take(rows) + firsts, counts)
        columns = {name: column.take(indices, 0) for name, column in self.columns.items()}
        return Rows(counts, columns)


class Padding(NamedTuple):
    """The arguments of the backend's `enable_padding`. Without `length`, the longest row counts."""

    length: int | None
    pad_to_multiple_of: int | None
    direction: str
    pad_id: int
    pad_type_id: int
    pad_token: str

    def width(self, longest: int) -> int:
        length = longest if self.length is None else self.length
        return round_up(length, self.pad_to_multiple_of)


class Slot(NamedTuple):
    """One of the texts (`side` is 0 or 1), or a special token (`side` is None)."""

    side: int | None
    token_id: int
    type_id: int
    attended: int = 1

    def value(self, output: str, extra: Mapping[str, PreparedOutput]) -> int:
        """What this slot's tokens have in an output, where a text has no column of its own."""
        if output in extra and self.side is None:
            own = extra[output]
            return own.number_of_special(self.token_id) if self.attended else own.padding_number
        return {
            "input_ids": self.token_id,
            "token_type_ids": self.type_id,
            "attention_mask": self.attended,
            "special_tokens_mask": int(self.side is None),
            "sequence_ids": NONE if self.side is None else self.side,
            "word_ids": NONE,
        }.get(output, 0)

    def list_value(
        self, output: str, extra: Mapping[str, PreparedOutput]
    ) -> int | tuple[int, int] | None:
        """The same, as it stands in a list."""
        if output == OFFSETS:
            return 0, 0
        value = self.value(output, extra)
        if output in WORD_AND_SEQUENCE_IDS and value == NONE:
            return None
        return value


class _TextLayout(NamedTuple):
    """A text's part of one output, as lists."""

    side: int
    fill: list[Any]
    """The one value that all its tokens have, if the text has no column for this output."""
    specials_after: list[Any]


class Template:
    """The order of texts and special tokens in a row, and what each of them puts in each output."""

    def __init__(
        self,
        slots: list[Slot],
        outputs: Sequence[str],
        padding: Padding | None,
        extra: Mapping[str, PreparedOutput],
    ) -> None:
        self.slots = slots
        self._extra = extra
        self.padding = padding
        self.special_count = sum(slot.side is None for slot in slots)
        if padding:
            pad_slot = Slot(None, padding.pad_id, padding.pad_type_id, attended=0)
        else:
            pad_slot = Slot(None, 0, 0, attended=0)

        # For lists, in `single.py`.
        self.layouts = {name: self._lay_out(name) for name in outputs}
        self.list_fills = {name: [pad_slot.list_value(name, extra)] for name in outputs}

        # For arrays, the padding is one more slot, at the start or the end.
        self._pad_index = 0 if padding and padding.direction == "left" else len(slots)
        all_slots = [*slots[: self._pad_index], pad_slot, *slots[self._pad_index :]]
        sides = [slot.side for slot in all_slots]
        self._text_indices = [sides.index(side) for side in (0, 1) if side in sides]
        self._values_by_slot = {
            name: np.array([slot.value(name, extra) for slot in all_slots], np.int64)
            for name in outputs
        }
        self._is_zero = {name: not values.any() for name, values in self._values_by_slot.items()}

    def _lay_out(self, name: str) -> tuple[list[Any], list[_TextLayout]]:
        """An output's values for the leading special tokens, and then each text's part.

        >>> slots = [Slot(None, 101, 0), Slot(0, 0, 0), Slot(None, 102, 0)]
        >>> Template(slots, ["input_ids"], None, {}).layouts
        {'input_ids': ([101], [_TextLayout(side=0, fill=[0], specials_after=[102])])}
        """
        leading: list[Any] = []
        texts: list[_TextLayout] = []
        for slot in self.slots:
            value = slot.list_value(name, self._extra)
            if slot.side is not None:
                texts.append(_TextLayout(slot.side, [value], []))
            elif texts:
                texts[-1].specials_after.append(value)
            else:
                leading.append(value)
        return leading, texts

    @classmethod
    def learn(
        cls,
        example: Encoding,
        outputs: Sequence[str],
        padding: Padding | None,
        extra: Mapping[str, PreparedOutput],
    ) -> Self:
        """Read it off the backend's encoding of one letter on each side."""
        slots: list[Slot] = []
        for side, token_id, type_id in zip(
            example.sequence_ids, example.ids, example.type_ids, strict=True
        ):
            # SentencePiece may make two tokens of the letter, of which the first is a space.
            continues = side is not None and slots and slots[-1].side == side
            if not (continues and slots[-1].token_id != token_id):
                slots.append(Slot(side, token_id, type_id))
        return cls(slots, outputs, padding, extra)

    def fill(self, texts: list[Rows], dtypes: Mapping[str, DTypeLike]) -> Rows:
        """The finished rows, with each output in its type from `dtypes`, or else int64.

        Each position gets the number of its slot, by which its values are looked up:

            sizes       1 1 1 1    1 2 1 0        for [CLS], the text, [SEP] and the padding
            slots       0 1 2 3    0 1 1 2
            input_ids   101 7 102 0   101 8 9 102

        >>> slots = [Slot(None, 101, 0), Slot(0, 0, 0), Slot(None, 102, 0)]
        >>> padding = Padding(None, None, "right", 0, 0, "[PAD]")
        >>> template = Template(slots, ["input_ids"], padding, {})
        >>> texts = Rows(np.array([1, 2]), {"input_ids": np.array([7, 8, 9])})
        >>> template.fill([texts], {}).columns["input_ids"].tolist()
        [101, 7, 102, 0, 101, 8, 9, 102]
        """
        lengths = texts[0].lengths + self.special_count
        if len(texts) == 2:
            lengths += texts[1].lengths
        widths = lengths
        if self.padding:
            longest = lengths.item(lengths.argmax())
            widths = np.maximum(lengths, self.padding.width(longest))

        slot_count = len(self.slots) + 1
        sizes = np.empty((len(lengths), slot_count), np.intp)
        sizes.fill(1)  # A special token. `np.ones` would take twice as long.
        sizes[:, self._pad_index] = widths - lengths
        for index, text in zip(self._text_indices, texts, strict=True):
            sizes[:, index] = text.lengths
        slots = (np.arange(sizes.size) % slot_count).repeat(sizes.ravel())

        columns = {}
        for name, values in self._values_by_slot.items():
            dtype = dtypes.get(name, np.int64)
            if self._is_zero[name]:  # Quicker than looking every zero up.
                shape = (len(slots), 2) if name == OFFSETS else len(slots)
                columns[name] = np.zeros(shape, dtype)
            else:
                columns[name] = values.astype(dtype, copy=False).take(slots)
        for index, text in zip(self._text_indices, texts, strict=True):
            is_text = slots == index
            for name, values in text.columns.items():
                if name in columns:
                    # NumPy is slow to assign rows of a matrix by a mask.
                    columns[name][is_text if values.ndim == 1 else is_text.nonzero()] = values
        return Rows(widths, columns)
