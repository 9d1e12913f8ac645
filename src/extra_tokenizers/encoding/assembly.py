"""Truncating flat tokens and adding special tokens and padding, as the backend does."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from extra_tokenizers.encoding.request import Request
from extra_tokenizers.encoding.tokens import ShortTokens, Tokens
from extra_tokenizers.ragged import Array, place, spans


class Slot(NamedTuple):
    """One of the texts (`side` is 0 or 1), or a special token (`side` is None)."""

    side: int | None
    token_id: int
    type_id: int

    def value(self, output: str) -> int:
        """What this slot's tokens have in an output, where a text has no values of its own."""
        if output == "input_ids":
            return self.token_id
        if output == "token_type_ids":
            return self.type_id
        if output == "special_tokens_mask":
            return int(self.side is None)
        return int(output == "attention_mask")


class Rows(NamedTuple):
    """Finished rows, end to end."""

    lengths: Array
    bounds: Array
    standard: dict[str, Array]
    extra: dict[str, Array]
    """Row numbers, as in `Tokens.extra`."""


@dataclass
class Template:
    """The order of texts and special tokens in a row."""

    slots: list[Slot]
    special_count: int

    def __post_init__(self) -> None:
        self._layouts: dict[str, tuple[list[int], list[tuple[int, list[int], list[int]]]]] = {}

    @classmethod
    def learn(cls, encoding: Any, sides: int) -> Self | None:
        """Read it off an example with one token on each side. None if that is not what it has."""
        tokens = zip(encoding.sequence_ids, encoding.ids, encoding.type_ids, strict=True)
        slots = [Slot(*token) for token in tokens]
        if sorted(slot.side for slot in slots if slot.side is not None) != list(range(sides)):
            return None
        return cls(slots, len(slots) - sides)

    def fill(self, sides: list[Tokens], request: Request, dtypes: dict[str, Any]) -> Rows:
        """The rows that the texts' tokens make, with each standard output in its `dtypes` type.

        >>> template = Template([Slot(None, 101, 0), Slot(0, 0, 0), Slot(None, 102, 0)], 2)
        >>> request = Request(["input_ids"], True, False, None, None)
        >>> rows = template.fill([Tokens(np.array([7, 8, 9]), np.array([1, 2]))], request, {})
        >>> rows.bounds.tolist(), rows.standard["input_ids"].tolist()
        ([0, 3, 7], [101, 7, 102, 101, 8, 9, 102])
        """
        lengths: Any = sum((side.counts for side in sides), self.special_count)
        # Without padding, a mask of ones need not be written token by token.
        widths, direction, fills = lengths, "right", {"attention_mask": 1}
        if padding := request.padding:
            widths = np.maximum(lengths, padding.width(max(lengths.data)))
            direction, fills = padding.direction, padding.fills()
        bounds, position = place(lengths, widths, direction)

        size, standard = bounds[-1], {}
        for name in request.outputs:
            standard[name] = values = np.zeros(size, dtypes.get(name, np.int64))
            if fill := fills.get(name):
                values.fill(fill)
        extra = {name: np.zeros(size, np.uint16) for name in sides[0].extra}
        for slot in self.slots:
            text = None if slot.side is None else sides[slot.side]
            target = position if text is None else spans(position, text.counts)
            for name, values in standard.items():
                if text and name == "input_ids":
                    values[target] = text.ids
                elif (value := slot.value(name)) != fills.get(name, 0):
                    values[target] = value
            for name, numbers in text.extra.items() if text else ():
                extra[name][target] = numbers
            position = position + (1 if text is None else text.counts)
        return Rows(widths, bounds, standard, extra)

    def fill_short(self, sides: list[ShortTokens], outputs: list[str]) -> dict[str, list[int]]:
        """What `fill` gives for one row without padding, in plain Python.

        >>> template = Template([Slot(None, 101, 0), Slot(0, 0, 0), Slot(None, 102, 0)], 2)
        >>> template.fill_short([{"input_ids": [7], "tone": [4]}], ["input_ids", "attention_mask"])
        {'input_ids': [101, 7, 102], 'attention_mask': [1, 1, 1], 'tone': [0, 4, 0]}
        """
        rows = {}
        for name in (*outputs, *sides[0]):
            if name not in rows:
                row, texts = self.layout(name)
                for side, value, after in texts:
                    tokens = sides[side]
                    row = [*row, *(tokens.get(name) or value * len(tokens["input_ids"])), *after]
                rows[name] = row
        return rows

    def layout(self, name: str) -> tuple[list[int], list[tuple[int, list[int], list[int]]]]:
        """An output's leading values, then each text's side, its value, and what follows it.

        >>> Template([Slot(None, 101, 0), Slot(0, 0, 0), Slot(None, 102, 0)], 2).layout("input_ids")
        ([101], [(0, [0], [102])])
        """
        if name in self._layouts:
            return self._layouts[name]
        layout: Any = [], []
        specials = layout[0]
        for slot in self.slots:
            if slot.side is None:
                specials.append(slot.value(name))
            else:
                layout[1].append((slot.side, [slot.value(name)], specials := []))
        return self._layouts.setdefault(name, layout)


def truncate(sides: list[Tokens], room: int, strategy: str, direction: str) -> list[Tokens] | None:
    """Each side cut so that a row has `room` tokens at most. None if the backend must refuse.

    >>> texts = Tokens(np.arange(5), np.array([4, 1]))
    >>> truncate([texts], 2, "longest_first", "left")[0].ids.tolist()
    [2, 3, 4]
    """
    counts = [side.counts for side in sides]
    if max(sum(counts[1:], counts[0]).data) <= room:
        return sides
    if (kept := _share_room(counts, room, strategy)) is None:
        return None
    return [
        side.select(place(count, side.counts, direction)[1], count)
        for side, count in zip(sides, kept, strict=True)
    ]


def truncate_short(
    sides: list[ShortTokens], room: int, strategy: str, direction: str
) -> list[ShortTokens] | None:
    """What `truncate` gives for one row.

    >>> truncate_short([{"input_ids": [7, 8, 9]}], 2, "longest_first", "left")
    [{'input_ids': [8, 9]}]
    """
    counts: list[Any] = [len(side["input_ids"]) for side in sides]
    if sum(counts) <= room:
        return sides
    if (kept := _share_room(counts, room, strategy)) is None:
        return None
    return [
        {
            name: row[len(row) - count :] if direction == "left" else row[:count]
            for name, row in side.items()
        }
        for side, count in zip(sides, kept, strict=True)
    ]


def _share_room(counts: list[Any], room: int, strategy: str) -> list[Any] | None:
    """How many tokens each side keeps, if some row is too long.

    >>> _share_room([np.array([9]), np.array([2])], 6, "longest_first")
    [array([4]), array([2])]
    """
    if len(counts) == 1:
        return None if strategy == "only_second" else [np.minimum(counts[0], room)]
    first, second = counts
    if strategy != "longest_first":
        whole, cut = (second, first) if strategy == "only_first" else (first, second)
        if np.any((whole + cut > room) & (whole >= room)):
            return None
        kept = np.minimum(room - whole, cut)
        return [kept, second] if strategy == "only_first" else [first, kept]
    # The shorter text keeps up to half of the room, and the longer takes the rest.
    shorter = np.minimum(np.minimum(first, second), room // 2)
    longer = np.minimum(np.maximum(first, second), room - shorter)
    swap = first > second
    return [np.where(swap, longer, shorter), np.where(swap, shorter, longer)]
