"""Texts as flat token arrays, and the backend's help in getting there."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pyarrow as pa

from extra_tokenizers.ragged import Array, boundaries


@dataclass
class Tokens:
    """Several texts' tokens end to end, without special tokens."""

    ids: Array
    counts: Array
    unsure: Array
    """The texts whose tokens here mean nothing, and which need the ordinary call."""
    extra: dict[str, Array] = field(default_factory=dict)
    """Other per-token fields. Special tokens get zeros in them."""


def encode_distinct(
    words: pa.Array, encode: Callable[[pa.Array], tuple[Array, Array]]
) -> tuple[Array, Array, Array]:
    """Encode each distinct word once. `encode` gives words' ids end to end, and their counts.

    Returns a pool of ids, and for each of `words` where its ids start there and how many they are.
    """
    encoded = words.dictionary_encode()
    pool, counts = encode(encoded.dictionary)
    which = encoded.indices.to_numpy()
    return pool, boundaries(counts).take(which), counts.take(which)
