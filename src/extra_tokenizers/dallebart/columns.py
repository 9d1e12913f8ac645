"""Tokenizing normalized captions word by word, so that BPE sees each distinct word once."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import models, pre_tokenizers

from extra_tokenizers.encoding.tokens import Tokens, encode_distinct
from extra_tokenizers.ragged import Array, boundaries, spans


def splits_at_spaces(backend: Any) -> bool:
    """Whether a word's tokens are the same whatever words stand around it."""
    return (
        backend.normalizer is None
        and isinstance(backend.pre_tokenizer, pre_tokenizers.ByteLevel)
        and backend.pre_tokenizer.use_regex
        and isinstance(backend.model, models.BPE)
        and not backend.model.dropout
    )


def split(captions: list[str], backend: Any) -> Tokens:
    """The tokens of normalized captions, in which exactly one space stands before each word."""

    def encode(distinct: pa.Array) -> tuple[Array, Array]:
        spaced = [f" {word}" for word in distinct.to_pylist()]
        encoding = backend.encode(spaced, is_pretokenized=True, add_special_tokens=False)
        counts = np.bincount(np.array(encoding.word_ids, np.intp), minlength=len(spaced))
        return np.array(encoding.ids, np.int32), counts

    column = pa.array(captions, pa.large_string())
    words = pc.split_pattern(pc.utf8_slice_codeunits(column, 1), " ")
    pool, firsts, counts = encode_distinct(words.values, encode)
    unsure = np.zeros(len(captions), bool)
    for token in backend.get_added_tokens_decoder().values():
        unsure |= pc.match_substring(column, token.content).to_numpy(zero_copy_only=False)
    per_caption = np.diff(boundaries(counts).take(words.offsets.to_numpy()))
    return Tokens(pool.take(spans(firsts, counts)), per_caption, unsure)
