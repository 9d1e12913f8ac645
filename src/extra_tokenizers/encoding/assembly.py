"""Truncating flat tokens and setting special tokens around them, as the backend does."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from extra_tokenizers.encoding.tokens import Tokens
from extra_tokenizers.ragged import Array, boundaries, spans


class Slot(NamedTuple):
    """One of the texts (`side` is 0 or 1), or a special token (`side` is None)."""

    side: int | None
    token_id: int
    type_id: int


@dataclass
class Template:
    """The order of texts and special tokens in a row."""

    slots: list[Slot]

    @classmethod
    def learn(cls, encoding: Any, sides: int) -> Self | None:
        """Read it off an example with one token on each side. None if that is not what it has."""
        tokens = zip(encoding.sequence_ids, encoding.ids, encoding.type_ids, strict=True)
        slots = [Slot(*token) for token in tokens]
        found = sorted(slot.side for slot in slots if slot.side is not None)
        return cls(slots) if found == list(range(sides)) else None

    @property
    def special_count(self) -> int:
        return sum(slot.side is None for slot in self.slots)

    def fill(
        self, sides: list[Tokens], kept: list[Array], from_left: bool
    ) -> tuple[Array, dict[str, Array]]:
        """The rows' boundaries and flat fields, keeping `kept` tokens of each text."""
        bounds = boundaries(np.sum(kept, axis=0) + self.special_count)
        size = bounds[-1]
        extra = {name: np.zeros(size, values.dtype) for name, values in sides[0].extra.items()}
        ids, type_ids = np.empty(size, np.int32), np.zeros(size, np.int8)
        position = bounds[:-1].copy()
        for side, token_id, type_id in self.slots:
            if side is None:
                ids[position], type_ids[position] = token_id, type_id
                position += 1
                continue
            tokens, counts = sides[side], kept[side]
            source: Any = slice(None)
            if (cut := tokens.counts - counts).any():
                source = spans(boundaries(tokens.counts)[:-1] + cut * from_left, counts)
            target = spans(position, counts)
            ids[target] = tokens.ids[source]
            for name, values in extra.items():
                values[target] = tokens.extra[name][source]
            if type_id:
                type_ids[target] = type_id
            position += counts
        ones = np.ones(size, np.int8)
        return bounds, {
            "input_ids": ids,
            "token_type_ids": type_ids,
            "attention_mask": ones,
        } | extra


def truncate(counts: list[Array], room: int, strategy: str) -> tuple[list[Array], Array]:
    """How many tokens each side keeps in `room`, and the rows that the backend must settle."""
    over = np.sum(counts, axis=0) > room
    if len(counts) == 1:
        return [np.minimum(counts[0], room)], over & (strategy == "only_second")
    first, second = counts
    if strategy == "only_first":
        return [np.clip(room - second, 0, first), second], over & (second >= room)
    if strategy == "only_second":
        return [first, np.clip(room - first, 0, second)], over & (first >= room)
    # The shorter text keeps up to half of the room, and the longer takes the rest.
    shorter = np.minimum(np.minimum(first, second), room // 2)
    longer = np.minimum(np.maximum(first, second), room - shorter)
    swap = first > second
    return [np.where(swap, longer, shorter), np.where(swap, shorter, longer)], np.zeros_like(over)


def as_list_array(bounds: Array, values: Array, kind: pa.DataType) -> pa.Array:
    """Wrap flat values as a column of the given list type, without a copy."""
    if pa.types.is_fixed_size_list(item := kind.value_type):
        flat = pa.array(values.view(item.value_type.to_pandas_dtype()))
        return pa.ListArray.from_arrays(
            bounds, pa.FixedSizeListArray.from_arrays(flat, item.list_size)
        )
    return pa.ListArray.from_arrays(bounds, pa.array(values))
