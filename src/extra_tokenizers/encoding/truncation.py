"""Truncation and overflow: which of each text's tokens go into which window."""

from typing import Any, NamedTuple

import numpy as np

from extra_tokenizers.utils.ragged import Array, spans

MAX_EXAMPLE_TOKENS = 10_000_000
"""The most that one example's windows may hold. As lists, so many take about 2 GB."""


class Truncation(NamedTuple):
    """The arguments of the backend's `enable_truncation`."""

    max_length: int
    stride: int
    strategy: str
    direction: str


class Windows(NamedTuple):
    """For each window: its example, and a span of tokens from each of its texts."""

    owners: Array
    firsts: list[Array]
    counts: list[Array]


def cut(
    counts: list[Array], specials: Any, truncation: Truncation, overflow: bool, first_row: int = 0
) -> Windows:
    """The windows over texts, or pairs, of so many tokens. Without `overflow`, only the first.

    Seven tokens, with room for four beside two special tokens, and a stride of one:

    >>> cut([np.array([7, 2])], 2, Truncation(6, 1, "longest_first", "right"), True)
    Windows(owners=array([0, 0, 1]), firsts=[array([0, 3, 0])], counts=[array([4, 4, 2])])
    """
    max_length, stride, strategy, direction = truncation
    kept = _share_room(counts, max_length - specials, strategy, first_row)
    if stride:
        _check_stride(counts, kept, truncation, first_row)
    owners = np.arange(len(counts[0]))
    skipped = [np.zeros_like(each) for each in kept]
    if overflow:
        steps = [np.maximum(each - stride, 1) for each in kept]
        sizes = [
            1 - (k - count) // step for count, k, step in zip(counts, kept, steps, strict=True)
        ]
        tokens = np.prod(sizes, axis=0) * (sum(kept) + specials)
        if tokens.max(initial=0) > MAX_EXAMPLE_TOKENS:
            raise ValueError(
                f"Row {first_row + tokens.argmax()} would give about {tokens.max():,} tokens in "
                f"its windows, and the limit is {MAX_EXAMPLE_TOKENS:,}. A pair gets every "
                'combination of its texts\' windows, unless you pass truncation="only_second". '
                "Otherwise lower stride, or split the text."
            )
        owners, numbers = _number_windows(sizes)
        skipped = [number * step[owners] for number, step in zip(numbers, steps, strict=True)]
        counts = [count[owners] for count in counts]
        kept = [
            np.minimum(each[owners], count - skip)
            for each, count, skip in zip(kept, counts, skipped, strict=True)
        ]
    if direction == "left":
        skipped = [count - skip - k for count, skip, k in zip(counts, skipped, kept, strict=True)]
    return Windows(owners, skipped, kept)


def _number_windows(sizes: list[Array]) -> tuple[Array, list[Array]]:
    """Each window's example, and which part of each text it holds, given how many each text has.

    A pair gets every combination. In the backend's order, those of the first text's first window
    come last, except the very first.

    >>> [each.tolist() for each in _number_windows([np.array([2]), np.array([2])])[1]]
    [[0, 1, 1, 0], [0, 0, 1, 1]]
    """
    totals = np.prod(sizes, axis=0)
    owners = np.arange(len(totals)).repeat(totals)
    ranks = spans(np.zeros_like(totals), totals)
    if len(sizes) == 1:
        return owners, [ranks]
    inner = sizes[1][owners]
    total = totals[owners]
    turned = (ranks + inner - 2) % np.maximum(total - 1, 1) + 1
    return owners, [*np.divmod(np.where(ranks, turned, 0), inner)]


def _share_room(counts: list[Array], room: Any, strategy: str, first_row: int) -> list[Array]:
    """How many tokens each side keeps.

    >>> _share_room([np.array([9]), np.array([2])], 6, "longest_first", 0)
    [array([4]), array([2])]
    """
    if len(counts) == 1 and strategy != "only_second":
        return [np.minimum(counts[0], room)]
    first, second = counts if len(counts) == 2 else (counts[0], np.zeros_like(counts[0]))
    if strategy == "longest_first":
        # The shorter text keeps up to half of the room, and the longer takes the rest.
        shorter = np.minimum(np.minimum(first, second), room // 2)
        longer = np.minimum(np.maximum(first, second), room - shorter)
        swap = first > second
        return [np.where(swap, longer, shorter), np.where(swap, shorter, longer)]
    whole, other = (second, first) if strategy == "only_first" else (first, second)
    hopeless = (whole + other > room) & (whole >= room)
    if hopeless.any():
        row = hopeless.argmax()
        raise ValueError(
            f"Truncation error in row {first_row + row}: the text that {strategy!r} leaves whole "
            f"has {whole[row]} tokens, and max_length has room for {np.min(room)} in all."
        )
    kept = np.minimum(room - whole, other)
    return [kept, second] if strategy == "only_first" else [first, kept][: len(counts)]


def _check_stride(
    counts: list[Array], kept: list[Array], truncation: Truncation, first_row: int
) -> None:
    """Refuse windows that would never advance. The backend panics on them."""
    for count, room in zip(counts, kept, strict=True):
        stuck = (room < count) & (room > 0) & (room <= truncation.stride)
        if stuck.any():
            row = stuck.argmax()
            raise ValueError(
                f"Truncation error in row {first_row + row}: max_length={truncation.max_length} "
                f"leaves room for {room[row]} tokens of the text that is cut, and "
                f"stride={truncation.stride} must be less than that. Raise max_length, lower "
                "stride, or shorten the other text."
            )
