"""Tokenizing pre-split input with any backend, which sees each distinct word of a batch once.

The backend encodes each pre-split word by itself, so a word has the same ids wherever it stands:

    words       the  cats  the
    distinct    the  cats             ids 7 | 8 9
    numbers     0    1     0          ids 7 | 8 9 | 7
"""

from typing import Self

import numpy as np

from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.tokens import TextTokens, Tokens
from extra_tokenizers.utils.ragged import Lines, boundaries, flatten, lengths_of, spans

_GROUP = 256
"""The backend gets the words in groups of this many, which its threads share."""


class WordSplitter:
    """The `Splitter` for batches of pre-split words, if no offsets are needed."""

    has_positions = False

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    @classmethod
    def build(cls, snapshot: Snapshot) -> Self | None:
        """Return a splitter, if a word always gets the same tokens."""
        return cls(snapshot) if snapshot.is_repeatable else None

    def split(self, lines: Lines, split_special_tokens: bool, with_words: bool) -> Tokens:
        words = list(dict.fromkeys(lines.texts))
        groups = [words[start : start + _GROUP] for start in range(0, len(words), _GROUP)]
        with self._snapshot.configured(split_special_tokens) as backend:
            encodings = backend.encode_batch(groups, is_pretokenized=True, add_special_tokens=False)
        ids = flatten([encoding.ids for encoding in encodings], np.int32)
        word_of_token = flatten([encoding.word_ids for encoding in encodings], np.intp)
        word_of_token += np.arange(0, len(words), _GROUP).repeat(lengths_of(encodings))
        token_counts = np.bincount(word_of_token, minlength=len(words))

        number_of = {word: number for number, word in enumerate(words)}
        numbers = np.fromiter(map(number_of.__getitem__, lines.texts), np.intp)
        counts = token_counts.take(numbers)
        return Tokens(counts, ids.take(spans(boundaries(token_counts).take(numbers), counts)))

    def split_one(self, text: str, split_special_tokens: bool, with_words: bool) -> TextTokens:
        raise NotImplementedError("A plan sends one short example to the stock path.")
