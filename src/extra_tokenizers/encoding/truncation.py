"""Truncation and overflow: which of each text's tokens go into which window."""

from typing import NamedTuple

import numpy as np

from extra_tokenizers.utils.ragged import Array, spans

MAX_EXAMPLE_TOKENS = 10_000_000
"""The most that one example's windows may hold. With pinyin, each token takes a list of its own."""


class Truncation(NamedTuple):
    """The arguments of the backend's `enable_truncation`."""

    max_length: int
    stride: int
    strategy: str
    direction: str


class Windows(NamedTuple):
    """For each window: its example, and a span of tokens from each of its texts."""

    examples: Array
    firsts: list[Array]
    counts: list[Array]


def cut(
    counts: list[Array],
    special_count: int | Array,
    truncation: Truncation,
    overflow: bool,
    first_row: int = 0,
) -> Windows:
    """The windows over texts, or pairs, of so many tokens. Without `overflow`, only the first.

    Seven tokens, with room for four beside two special tokens, and a stride of one:

    >>> cut([np.array([7, 2])], 2, Truncation(6, 1, "longest_first", "right"), True)
    Windows(examples=array([0, 0, 1]), firsts=[array([0, 3, 0])], counts=[array([4, 4, 2])])
    """
    room = truncation.max_length - special_count
    kept = _share_room(counts, room, truncation.strategy, first_row)
    if truncation.stride:
        _check_stride(counts, kept, truncation, first_row)
    if overflow:
        windows = _all_windows(counts, kept, special_count, truncation.stride, first_row)
    else:
        windows = Windows(np.arange(len(counts[0])), [np.zeros_like(side) for side in kept], kept)
    if truncation.direction == "right":
        return windows
    # From the left, the same windows count back from each text's end.
    firsts = [
        total[windows.examples] - first - count
        for total, first, count in zip(counts, windows.firsts, windows.counts, strict=True)
    ]
    return windows._replace(firsts=firsts)


def _all_windows(
    counts: list[Array], kept: list[Array], special_count: int | Array, stride: int, first_row: int
) -> Windows:
    """Windows of up to `kept` tokens from each text, which share `stride` with the next."""
    steps = [np.maximum(size - stride, 1) for size in kept]
    window_counts = [
        1 + (total - size + step - 1) // step  # One, and enough steps to reach the end.
        for total, size, step in zip(counts, kept, steps, strict=True)
    ]
    tokens = np.prod(window_counts, axis=0) * (sum(kept) + special_count)
    if tokens.max(initial=0) > MAX_EXAMPLE_TOKENS:
        raise ValueError(
            f"Row {first_row + tokens.argmax()} would give about {tokens.max():,} tokens in "
            f"its windows, and the limit is {MAX_EXAMPLE_TOKENS:,}. A pair gets every "
            'combination of its texts\' windows, unless you pass truncation="only_second". '
            "Otherwise lower stride, or split the text."
        )
    examples, numbers = _number_windows(window_counts)
    windows = Windows(examples, [], [])
    for total, size, step, number in zip(counts, kept, steps, numbers, strict=True):
        first = number * step[examples]
        windows.firsts.append(first)
        windows.counts.append(np.minimum(size[examples], total[examples] - first))
    return windows


def _number_windows(window_counts: list[Array]) -> tuple[Array, list[Array]]:
    """Each window's example, and which part of each text it holds, given how many each text has.

    A pair gets every combination. In the backend's order, those of the first text's first window
    come last, except the very first.

    >>> [part.tolist() for part in _number_windows([np.array([2]), np.array([2])])[1]]
    [[0, 1, 1, 0], [0, 0, 1, 1]]
    """
    totals = np.prod(window_counts, axis=0)
    examples = np.arange(len(totals)).repeat(totals)
    ranks = spans(np.zeros_like(totals), totals)
    if len(window_counts) == 1:
        return examples, [ranks]
    second_counts = window_counts[1][examples]
    later_count = np.maximum(totals[examples] - 1, 1)
    # Rotate the windows after the very first, so that the first text's second part leads.
    rotated = (ranks - 1 + second_counts - 1) % later_count + 1
    first_parts, second_parts = np.divmod(np.where(ranks, rotated, 0), second_counts)
    return examples, [first_parts, second_parts]


def _share_room(
    counts: list[Array], room: int | Array, strategy: str, first_row: int
) -> list[Array]:
    """How many tokens each side keeps.

    >>> _share_room([np.array([9]), np.array([2])], 6, "longest_first", 0)
    [array([4]), array([2])]
    """
    is_pair = len(counts) == 2
    if not is_pair and strategy != "only_second":
        return [np.minimum(counts[0], room)]
    first = counts[0]
    second = counts[1] if is_pair else np.zeros_like(first)
    if strategy == "only_first":
        return [_room_beside(second, first, room, strategy, first_row), second]
    if strategy == "only_second":
        kept = _room_beside(first, second, room, strategy, first_row)
        return [first, kept] if is_pair else [first]
    # The shorter text keeps up to half of the room, and the longer takes the rest.
    shorter = np.minimum(np.minimum(first, second), room // 2)
    longer = np.minimum(np.maximum(first, second), room - shorter)
    first_is_longer = first > second
    return [np.where(first_is_longer, longer, shorter), np.where(first_is_longer, shorter, longer)]


def _room_beside(
    whole: Array, other: Array, room: int | Array, strategy: str, first_row: int
) -> Array:
    """How many tokens the other text keeps, beside the one that stays whole."""
    does_not_fit = (whole + other > room) & (whole >= room)
    if does_not_fit.any():
        row = does_not_fit.argmax()
        raise ValueError(
            f"Truncation error in row {first_row + row}: the text that {strategy!r} leaves whole "
            f"has {whole[row]} tokens, and max_length has room for {np.min(room)} in all."
        )
    return np.minimum(room - whole, other)  # type: ignore[no-any-return]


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
