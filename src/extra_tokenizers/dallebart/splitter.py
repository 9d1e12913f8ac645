"""Tokenizing normalized captions word by word, so that BPE sees each distinct word once."""

import re
from array import array
from itertools import chain, pairwise
from typing import Self

import numpy as np
from tokenizers import models, pre_tokenizers

from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.tokens import ShortTokens, Tokens, WordCache
from extra_tokenizers.ragged import boundaries, lengths_of

_ID_BYTES = 4


class CaptionSplitter:
    """Serves texts in which exactly one space stands before each word, as after normalizing."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._words = WordCache(self._encode_words)
        added = [re.escape(token.content) for token in snapshot.added_tokens.values()]
        self._added = re.compile("|".join(added) or "(?!)")

    @classmethod
    def build(cls, snapshot: Snapshot) -> Self | None:
        """A splitter, if a word's tokens are the same whatever words stand around it."""
        backend = snapshot.backend()
        splits_at_spaces = (
            backend.normalizer is None
            and isinstance(backend.pre_tokenizer, pre_tokenizers.ByteLevel)
            and backend.pre_tokenizer.use_regex
            and isinstance(backend.model, models.BPE)
            and not backend.model.dropout
        )
        return cls(snapshot) if splits_at_spaces else None

    def split(self, texts: list[str]) -> tuple[Tokens, list[int]]:
        """The texts' tokens, and the rows that need the backend."""
        doubtful = [row for row, text in enumerate(texts) if not self._serves(text)]
        words = [*map(str.split, texts)]
        for row in doubtful:
            words[row] = []
        encoded = self._words.look_up([*chain.from_iterable(words)])
        ends = boundaries(lengths_of(encoded)).take(boundaries(lengths_of(words))) // _ID_BYTES
        return Tokens(np.frombuffer(b"".join(encoded), np.int32), ends[1:] - ends[:-1]), doubtful

    def split_short(self, text: str) -> ShortTokens | None:
        """What `split` gives for one text, in plain Python."""
        if not self._serves(text):
            return None
        return {"input_ids": array("i", b"".join(self._words.look_up(text.split()))).tolist()}

    def _serves(self, text: str) -> bool:
        # The space is the only white space that is printable.
        spaced = text[:1] == " " != text[-1:] and "  " not in text and text.isprintable()
        return spaced and not self._added.search(text)

    def _encode_words(self, words: list[str]) -> list[bytes]:
        """Each word's ids, as int32."""
        spaced = [f" {word}" for word in words]
        backend = self._snapshot.backend()
        encoding = backend.encode(spaced, is_pretokenized=True, add_special_tokens=False)
        counts = np.bincount(np.array(encoding.word_ids, np.intp), minlength=len(words))
        ids = array("i", encoding.ids).tobytes()
        return [ids[start:end] for start, end in pairwise(boundaries(counts * _ID_BYTES).tolist())]
