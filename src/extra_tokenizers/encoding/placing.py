"""The rule by which a token gets its reading, or its entry in any other extra output.

A token that spans exactly one character gets that character's entry number, and any other gets 0.
A token that is left with 0 then gets the number of its id, if the annotator has such numbers.
The rule stands here twice: for arrays, and for the lists of one short text.
"""

import numpy as np

from extra_tokenizers.encoding.tokens import ONE_EACH, Offsets
from extra_tokenizers.utils.ragged import Array


def place(by_char: Array, by_id: Array | None, ids: Array, starts: Array, lengths: Array) -> Array:
    """Each token's entry number.

    >>> by_char, ids = np.array([5, 6, 7]), np.array([0, 1])
    >>> place(by_char, None, ids, starts=np.array([0, 1]), lengths=np.array([1, 2])).tolist()
    [5, 0]
    """
    numbers: Array = by_char.take(starts) * (lengths == 1)
    if by_id is None:
        return numbers
    return np.where(numbers, numbers, by_id.take(ids))


def place_in_lists(
    by_char: list[int], by_id: Array | None, ids: list[int], offsets: Offsets
) -> list[int]:
    """What `place` gives, in plain Python.

    >>> place_in_lists([5, 6, 7], None, [0, 1], [(0, 1), (1, 3)])
    [5, 0]
    """
    # In most Chinese sentences every character is a token, and then nothing has to move.
    if len(by_char) <= len(ONE_EACH) and offsets == ONE_EACH[: len(by_char)]:
        numbers = by_char
    else:
        numbers = [by_char[start] if end - start == 1 else 0 for start, end in offsets]
    if by_id is None:
        return numbers
    fallbacks = by_id.data
    return [number or fallbacks[index] for number, index in zip(numbers, ids, strict=True)]
