"""Tokenizing normalized captions word by word, so that BPE sees each distinct word once."""

from array import array
from itertools import chain, pairwise
from typing import Self

import numpy as np
from tokenizers import models, pre_tokenizers

from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.tokens import Offsets, Tokens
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
        others = {row: text for row, text in enumerate(lines.texts) if not self._serves(text)}
        words = [*map(str.split, lines.texts)]
        for row in others:
            words[row] = ["a"]  # Holds the place of the whole text.
        encoded = self._words.look_up([*chain.from_iterable(words)])
        bounds = boundaries(lengths_of(words))
        whole = self._encode_whole([*others.values()], split_special_tokens) if others else []
        for row, ids in zip(others, whole, strict=True):
            encoded[bounds[row]] = array("i", ids).tobytes()
        ends = boundaries(lengths_of(encoded)).take(bounds) // _ID_BYTES
        return Tokens(ends[1:] - ends[:-1], np.frombuffer(b"".join(encoded), np.int32))

    def split_one(self, text: str, split_special_tokens: bool) -> tuple[list[int], Offsets]:
        if not self._serves(text):
            return self._encode_whole([text], split_special_tokens)[0], []
        return array("i", b"".join(self._words.look_up(text.split()))).tolist(), []

    def _serves(self, text: str) -> bool:
        # The space is the only white space that is printable.
        spaced = text[:1] == " " != text[-1:] and "  " not in text and text.isprintable()
        return spaced and not self._added.occurs_in(text)

    def _encode_whole(self, texts: list[str], split_special_tokens: bool) -> list[list[int]]:
        with self._snapshot.configured(split_special_tokens) as backend:
            return [each.ids for each in backend.encode_batch(texts, add_special_tokens=False)]

    def _encode_words(self, words: list[str]) -> list[bytes]:
        """Each word's ids, as int32."""
        spaced = [f" {word}" for word in words]
        with self._snapshot.configured(False) as backend:
            encoding = backend.encode(spaced, is_pretokenized=True, add_special_tokens=False)
        counts = np.bincount(np.array(encoding.word_ids, np.intp), minlength=len(words))
        ids = array("i", encoding.ids).tobytes()
        return [ids[start:end] for start, end in pairwise(boundaries(counts * _ID_BYTES).tolist())]
