"""Tokenizing Chinese by table look-up, since nearly every token is one character.

The backend is asked once what it does with each distinct character. Characters that are tokens
of their own come from a table, and the remaining words from WordPiece, through a cache.
"""

import re
import unicodedata
from array import array
from bisect import bisect
from typing import Any, Self

import numpy as np
from tokenizers import models, normalizers, pre_tokenizers

from extra_tokenizers.chinesebert.alignment import PinyinAnnotator
from extra_tokenizers.chinesebert.fields import PINYIN
from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.tokens import ShortTokens, Tokens, WordCache
from extra_tokenizers.pinyin.lexicon import CODE_POINTS
from extra_tokenizers.ragged import Array, code_points, join_lines, where

# A character's entry in the table is its token id, or one of these. A character that the
# normalizer drops joins its neighbours, so it counts as part of a word.
_NO_TOKEN, _IN_WORD, _DOUBTFUL, _UNSEEN = -1, -2, -3, -4
_WORD = re.compile(b"\x01+")


class CharSplitter:
    """Gives every character of a text one entry: a token's id, or no token."""

    def __init__(self, snapshot: Snapshot, pinyin: PinyinAnnotator) -> None:
        backend, added = snapshot.backend(), snapshot.added_tokens.values()
        self._pinyin, self._transcriber = pinyin, pinyin.transcriber
        self._normalize = backend.normalizer.normalize_str
        self._pre_tokenize = backend.pre_tokenizer.pre_tokenize_str
        self._tokenize = backend.model.tokenize
        self._entries = np.full(CODE_POINTS, _UNSEEN, np.int32)
        self._table = self._entries.data
        self._normalized: dict[int, str] = {}
        self._readable: set[str] = set()
        self._words = WordCache(lambda words: map(self._encode_word, words))
        raw = [token.content for token in added if not token.normalized]
        self._added = re.compile("|".join(map(re.escape, raw)) or "(?!)")
        # A token that is matched after normalizing is given away by its first character.
        normalized = (token.content for token in added if token.normalized)
        self._initials = {self._normalize(content).strip()[:1] for content in normalized}
        self._alone: Array | None = None
        if self._transcriber.context == "none":
            vocab = backend.get_vocab()
            self._alone = np.zeros(max(vocab.values()) + 1, np.uint16)
            self._alone[[*vocab.values()]] = [*map(self._transcriber.read_token, vocab)]

    @classmethod
    def build(cls, snapshot: Snapshot, pinyin: PinyinAnnotator) -> Self | None:
        """A splitter, unless the backend is too odd for a table."""
        backend = snapshot.backend()
        if not (
            isinstance(backend.normalizer, normalizers.BertNormalizer)
            and isinstance(backend.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
            and isinstance(backend.model, models.WordPiece)
            and backend.model.token_to_id(backend.model.unk_token) is not None
        ):
            return None
        splitter = cls(snapshot, pinyin)
        return None if "" in splitter._initials else splitter

    def split(self, texts: list[str]) -> tuple[Tokens, list[int]]:
        """The texts' tokens and readings, and the rows that need the backend."""
        joined, bounds = join_lines(texts)
        codes = code_points(joined)
        entries = self._entries.take(codes)
        if entries.min() == _UNSEEN:
            self._learn(np.unique(codes[entries == _UNSEEN]).tolist())
            entries = self._entries.take(codes)
        self._place_words(joined, entries)

        # Every position of a match, since one may run on over the newline into the next text.
        doubts = [at for match in self._added.finditer(joined) for at in range(*match.span())]
        if entries.min() == _DOUBTFUL:
            doubts += where(entries == _DOUBTFUL).tolist()
        starts = bounds.tolist() if doubts else []
        doubtful = sorted({bisect(starts, at) - 1 for at in doubts})

        readings = self._transcriber.read_codes(codes)
        del codes
        positions = where(entries >= 0)
        ids, ends = entries.take(positions), positions.searchsorted(bounds)
        readings = self._or_alone(readings.take(positions), ids)
        return Tokens(ids, ends[1:] - ends[:-1], {PINYIN: readings}), doubtful

    def split_short(self, text: str) -> ShortTokens | None:
        """What `split` gives for one text, in plain Python."""
        table = self._table
        entries = [table[code] for code in map(ord, text)]
        lowest = min(entries) if text else 0
        if lowest == _UNSEEN:
            self._learn([code for code in set(map(ord, text)) if table[code] == _UNSEEN])
            return self.split_short(text)
        if lowest == _DOUBTFUL or self._added.search(text):
            return None
        if lowest == _IN_WORD:
            for word in _WORD.finditer(bytes([entry == _IN_WORD for entry in entries])):
                place = slice(*word.span())
                entries[place] = array("i", *self._words.look_up([text[place]]))
            if _DOUBTFUL in entries:
                return None
        readings = self._transcriber.read_short(text)
        if lowest < 0:
            readings = [each for each, entry in zip(readings, entries, strict=True) if entry >= 0]
            entries = [entry for entry in entries if entry >= 0]
        if self._alone is not None and entries:
            readings = self._or_alone(readings, entries).tolist()
        return {"input_ids": entries, PINYIN: readings}

    def _or_alone(self, readings: Any, ids: Any) -> Any:
        """Without context, a token that has no fixed reading gets its own."""
        return readings if self._alone is None else np.where(readings, readings, self._alone[ids])

    def _place_words(self, joined: str, entries: Array) -> None:
        """Replace the entries of the characters in words by the words' own."""
        in_word = entries == _IN_WORD
        edges = (where(in_word[1:] != in_word[:-1]) + 1).tolist()
        if in_word[0]:
            edges.insert(0, 0)
        if edges:
            words = [joined[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
            entries[in_word] = np.frombuffer(b"".join(self._words.look_up(words)), np.int32)

    def _encode_word(self, word: str) -> bytes:
        """An int32 entry for each character: the word's ids first, and then no token."""
        pieces = self._tokenize(word.translate(self._normalized))
        spare = len(word) - len(pieces)
        # Hangul has more tokens than characters, and a reading such as 〇's must stay in place.
        if spare < 0 or not (
            self._readable.isdisjoint(word)
            or (not spare and all(len(self._normalized[ord(char)]) == 1 for char in word))
        ):
            return array("i", [_DOUBTFUL] * len(word)).tobytes()
        return array("i", [piece.id for piece in pieces] + [_NO_TOKEN] * spare).tobytes()

    def _learn(self, codes: list[int]) -> None:
        self._entries[codes] = [*map(self._classify, codes)]

    def _classify(self, code: int) -> int:
        """The entry of a character, by what the backend does with it between two letters."""
        char = chr(code)
        normalized = self._normalize(f"a{char}a")
        # Normalizing reorders combining marks, so one that is kept depends on its neighbours.
        is_mark = normalized != "aa" and unicodedata.category(char).startswith("M")
        if is_mark or not self._initials.isdisjoint(normalized[1:-1]):
            return _DOUBTFUL
        words: list[Any] = self._pre_tokenize(normalized)
        match words:
            case [(word, _)] if word == normalized:
                self._normalized[code] = word[1:-1]
                if self._transcriber.may_read(char):
                    self._readable.add(char)
                return _IN_WORD
            case [("a", _), ("a", _)]:
                return _NO_TOKEN
            case [("a", _), (alone, _), ("a", _)] if len(pieces := self._tokenize(alone)) == 1:
                return int(pieces[0].id)
        return _DOUBTFUL
