"""Texts as flat token arrays, and the backend's help in getting there."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from extra_tokenizers.ragged import Array, boundaries

EncodeWords: TypeAlias = Callable[[list[str]], Any]
"""Gives one `Encoding` of pre-split words, without special tokens."""


@dataclass
class Tokens:
    """Several texts' tokens end to end, without special tokens."""

    ids: Array
    counts: Array
    unsure: Array
    """The texts whose tokens here mean nothing, and which need the ordinary call."""
    extra: dict[str, Array] = field(default_factory=dict)
    """Other per-token fields. Special tokens get zeros in them."""


def encode_each(words: list[str], encode_words: EncodeWords) -> tuple[Array, Array]:
    """The words' ids end to end, and how many each word has."""
    if not words:
        return np.zeros(0, np.int32), np.zeros(0, np.intp)
    encoding = encode_words(words)
    counts = np.bincount(np.array(encoding.word_ids, np.intp), minlength=len(words))
    return np.array(encoding.ids, np.int32), counts


def encode_distinct(
    words: pa.Array, encode_words: Callable[[list[Any]], Any]
) -> tuple[Array, Array, Array]:
    """Send each distinct word to the backend once.

    Returns a pool of ids, and for each of `words` where its ids start there and how many they are.
    """
    encoded = words.dictionary_encode()
    pool, counts = encode_each(encoded.dictionary.to_pylist(), encode_words)
    which = encoded.indices.to_numpy()
    return pool, boundaries(counts).take(which), counts.take(which)
