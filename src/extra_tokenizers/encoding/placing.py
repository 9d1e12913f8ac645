"""The rule by which a token gets its reading, or its entry in any other extra output.

A token gets the number of its first character. For pinyin, a token of several characters gets 0.
A token that is left with 0 then gets the number of its id, if the output has such numbers.
The rule stands here twice: for arrays, and for the lists of one short text.
"""

import numpy as np

from extra_tokenizers.encoding.token_output import TokenOutput
from extra_tokenizers.encoding.tokens import ONE_EACH, Offsets
from extra_tokenizers.utils.ragged import Array


def place(
    output: TokenOutput, by_char: Array | None, ids: Array, starts: Array, lengths: Array
) -> Array:
    """Each token's number. `by_char` is None for an output that goes by ids alone.

    >>> output = TokenOutput("a", by_character=list, single_characters_only=True)
    >>> by_char, ids = np.array([5, 6, 7]), np.array([0, 1])
    >>> place(output, by_char, ids, starts=np.array([0, 1]), lengths=np.array([1, 2])).tolist()
    [5, 0]
    """
    by_id = output.id_numbers
    if by_char is None:
        assert by_id is not None
        return by_id.take(ids)
    numbers: Array = by_char.take(starts)
    if output.single_characters_only:
        numbers = numbers * (lengths == 1)
    if by_id is None:
        return numbers
    return np.where(numbers, numbers, by_id.take(ids))


def place_in_lists(
    output: TokenOutput, by_char: list[int] | None, ids: list[int], offsets: Offsets
) -> list[int]:
    """What `place` gives, in plain Python.

    >>> place_in_lists(TokenOutput("a", by_character=list), [5, 6, 7], [0, 1], [(0, 1), (1, 3)])
    [5, 6]
    """
    if by_char is None:
        numbers = [0] * len(ids)
    elif len(by_char) <= len(ONE_EACH) and offsets == ONE_EACH[: len(by_char)]:
        numbers = by_char  # In most Chinese sentences every character is a token.
    elif output.single_characters_only:
        numbers = [by_char[start] if end - start == 1 else 0 for start, end in offsets]
    else:
        numbers = [by_char[start] if end > start else 0 for start, end in offsets]
    if output.id_numbers is None:
        return numbers
    fallbacks = output.id_numbers.data
    return [number or fallbacks[index] for number, index in zip(numbers, ids, strict=True)]
