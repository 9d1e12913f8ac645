"""Tokenizing normalized captions word by word, so that BPE sees each distinct word once."""

from array import array
from itertools import chain, pairwise
from typing import Self

import numpy as np
from tokenizers import models, pre_tokenizers

from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.tokens import TextTokens, Tokens
from extra_tokenizers.utils.caching import WordCache
from extra_tokenizers.utils.matching import WordIndex
from extra_tokenizers.utils.ragged import Lines, boundaries, lengths_of

_ID_BYTES = 4


class CaptionSplitter:
    """The `Splitter` for byte-level BPE.

    It serves texts in which exactly one space stands before each word, as after normalizing. Any
    other text goes to the backend whole.
    """

    has_positions = False

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._words = WordCache(self._encode_words)
        self._added = WordIndex(token.content for token in snapshot.added_tokens.values())

    @classmethod
    def build(cls, snapshot: Snapshot) -> Self | None:
        """A splitter, if a word's tokens are the same whatever words stand around it."""
        backend = snapshot.backend
        splits_at_spaces = (
            backend.normalizer is None
            and isinstance(backend.pre_tokenizer, pre_tokenizers.ByteLevel)
            and backend.pre_tokenizer.use_regex
            and isinstance(backend.model, models.BPE)
            and not backend.model.dropout
        )
        return cls(snapshot) if splits_at_spaces else None

    def split(self, lines: Lines, split_special_tokens: bool, with_words: bool) -> Tokens:
        other_texts = {row: text for row, text in enumerate(lines.texts) if not self._serves(text)}
        words = [text.split() for text in lines.texts]
        for row in other_texts:
            words[row] = ["a"]  # Holds the place of the whole text.
        encoded_words = self._words.look_up(list(chain.from_iterable(words)))
        first_words = boundaries(lengths_of(words))
        if other_texts:
            encoded_texts = self._encode_whole(list(other_texts.values()), split_special_tokens)
            for row, ids in zip(other_texts, encoded_texts, strict=True):
                encoded_words[first_words[row]] = array("i", ids).tobytes()
        bounds = boundaries(lengths_of(encoded_words)).take(first_words) // _ID_BYTES
        return Tokens(bounds[1:] - bounds[:-1], np.frombuffer(b"".join(encoded_words), np.int32))

    def split_one(self, text: str, split_special_tokens: bool, with_words: bool) -> TextTokens:
        if not self._serves(text):
            return self._encode_whole([text], split_special_tokens)[0], [], []
        ids = array("i", b"".join(self._words.look_up(text.split())))
        return ids.tolist(), [], []

    def _serves(self, text: str) -> bool:
        # The space is the only white space that is printable.
        has_single_spaces = "  " not in text and text.isprintable()
        is_normalized = has_single_spaces and text[:1] == " " and text[-1:] != " "
        return is_normalized and not self._added.occurs_in(text)

    def _encode_whole(self, texts: list[str], split_special_tokens: bool) -> list[list[int]]:
        with self._snapshot.configured(split_special_tokens) as backend:
            encodings = backend.encode_batch(texts, add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def _encode_words(self, words: list[str]) -> list[bytes]:
        """Each word's ids, as int32."""
        spaced = [f" {word}" for word in words]
        with self._snapshot.configured(False) as backend:
            encoding = backend.encode(spaced, is_pretokenized=True, add_special_tokens=False)
        counts = np.bincount(np.array(encoding.word_ids, np.intp), minlength=len(words))
        ids = array("i", encoding.ids).tobytes()
        return [ids[start:end] for start, end in pairwise(boundaries(counts * _ID_BYTES).tolist())]
