"""Tokenizing Chinese by table look-up, since nearly every token is one character.

Each distinct character goes through the backend once, to classify it. Characters that are tokens
of their own come from a table, and the remaining words from WordPiece, through a cache. Every
character so gets one entry. A token's entry is on its first character:

    text      好  ␣  p     l  a  y  i      n  g
    token     好     play           ##ing
    length    1      4              3

The few places where that cannot work, such as special tokens and Hangul, go to the backend.
"""

import re
import unicodedata
from array import array
from functools import cache
from typing import Any, Self

import numpy as np
from tokenizers import models, normalizers, pre_tokenizers

from extra_tokenizers.chinesebert.added_tokens import AddedTokenFinder, Match
from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.tokens import ONE_EACH, Offsets, Tokens
from extra_tokenizers.pinyin.lexicon import CODE_POINTS
from extra_tokenizers.utils.caching import WordCache
from extra_tokenizers.utils.ragged import (
    Array,
    Lines,
    code_points,
    flatten,
    lengths_of,
    spans,
    where,
)

# An entry is one of these, or a token: its id, whether it goes on with a word, and its length less
# one. A character that the normalizer drops joins its neighbours, so it counts as part of a word.
_NO_TOKEN = -1
_IN_WORD = -2
_FOR_BACKEND = -3
_UNSEEN = -4
_CONTINUES = 1 << 20
_LENGTH_SHIFT = 21
_LONGEST = 1024
_ID = _CONTINUES - 1
_WORD = re.compile(b"\x01+")
_NEAR = 8
"""Passages for the backend with fewer characters between them are quicker as one."""


class CharSplitter:
    """The `Splitter` for BERT's normalizer, pre-tokenizer and WordPiece."""

    has_positions = True

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        backend = snapshot.backend
        self._normalize = backend.normalizer.normalize_str
        self._pre_tokenize = backend.pre_tokenizer.pre_tokenize_str
        self._tokenize = backend.model.tokenize
        self._entries = np.full(CODE_POINTS, _UNSEEN, np.int32)
        self._normalized: dict[int, str] = {}
        self._words = WordCache(lambda words: map(self._encode_word, words))
        stands_alone = cache(lambda char: self._classify(char) >= 0)
        self._added = AddedTokenFinder(snapshot.matched_tokens, self._normalize, stands_alone)

    @classmethod
    def build(cls, snapshot: Snapshot) -> Self | None:
        """A splitter, unless the backend is too odd for a table."""
        backend = snapshot.backend
        if not (
            isinstance(backend.normalizer, normalizers.BertNormalizer)
            and isinstance(backend.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
            and isinstance(backend.model, models.WordPiece)
            and backend.model.token_to_id(backend.model.unk_token) is not None
        ):
            return None
        splitter = cls(snapshot)
        return splitter if splitter._added.finds_all else None

    def split(self, lines: Lines, split_special_tokens: bool, with_words: bool) -> Tokens:
        entries = self._entries.take(lines.codes)
        lowest = entries.item(entries.argmin())
        if lowest == _UNSEEN:
            self._learn(lines.codes)
            return self.split(lines, split_special_tokens, with_words)
        if lowest <= _IN_WORD:
            self._place_words(lines.text, entries)
            lowest = entries.item(entries.argmin())
        passages = None
        matches = self._added.find(lines.text)
        if not _place_added(matches, entries) or lowest == _FOR_BACKEND:
            passages = self._find_passages(lines, entries, matches)
            entries[spans(passages[0], passages[1] - passages[0])] = _NO_TOKEN

        starts = where(entries >= 0)
        entries = entries.take(starts)
        columns = [entries & _ID, starts, (entries >> _LENGTH_SHIFT) + 1]
        columns += [entries & _CONTINUES == 0] if with_words else []
        if passages:
            columns = self._splice(columns, lines.text, *passages, split_special_tokens)
        ends = columns[1].searchsorted(lines.bounds)
        words = columns.pop().cumsum() - 1 if with_words else None
        return Tokens(ends[1:] - ends[:-1], columns[0], columns[1], columns[2], words)

    def split_one(self, text: str, split_special_tokens: bool) -> tuple[list[int], Offsets]:
        entries = (found := self._entries.take(code_points(text))).tolist()
        lowest = min(entries) if text else 0
        if lowest == _UNSEEN:
            self._learn(code_points(text))
            return self.split_one(text, split_special_tokens)
        if lowest == _IN_WORD:
            for word in _WORD.finditer((found == _IN_WORD).tobytes()):
                place = slice(*word.span())
                entries[place] = array("i", *self._words.look_up([text[place]]))
        matches = self._added.find(text)
        if matches:
            lowest = _FOR_BACKEND
            _place_added(matches, entries)
        if lowest < _NO_TOKEN and _FOR_BACKEND in entries:
            with self._snapshot.configured(split_special_tokens) as backend:
                encoding = backend.encode(text, add_special_tokens=False)
            return encoding.ids, encoding.offsets
        if lowest >= 0 and len(text) <= len(ONE_EACH):
            return entries, ONE_EACH[: len(text)]
        return [entry & _ID for entry in entries if entry >= 0], [
            (at, at + 1 + (entry >> _LENGTH_SHIFT))
            for at, entry in enumerate(entries)
            if entry >= 0
        ]

    def _find_passages(
        self, lines: Lines, entries: Array, matches: list[Match]
    ) -> tuple[Array, Array]:
        """The starts and ends of the passages that the backend must encode.

        An anchor is a character that is a token by itself, and is in no match of an added token.
        Each passage reaches from one to another, or to its text's end. No word reaches across an
        anchor either, so a passage has the same tokens alone as in its text:

            今 天 天 气 [SEP] 很 好 呀
                     └───────┘
        """
        places = where(entries == _FOR_BACKEND)
        is_anchor = self._entries.take(lines.codes) >= 0
        is_anchor[[at for start, end, _ in matches for at in range(start, end)]] = False
        anchors = np.concatenate(([0], where(is_anchor), [len(entries)]))
        after = anchors.searchsorted(places, "right")
        rows = lines.bounds.searchsorted(places, "right")
        starts = np.maximum(anchors[after - 1], lines.bounds[rows - 1])
        ends = np.minimum(anchors[after] + 1, lines.bounds[rows] - 1)
        apart = (starts[1:] - ends[:-1] >= _NEAR) | (rows[1:] != rows[:-1])
        return starts[np.append(True, apart)], ends[np.append(apart, True)]

    def _splice(
        self, columns: list[Array], text: str, starts: Array, ends: Array, split_special: bool
    ) -> list[Array]:
        """Insert the passages' tokens into the ids, starts, lengths and any word starts."""
        passages = [text[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
        with self._snapshot.configured(split_special) as backend:
            encodings = backend.encode_batch(passages, add_special_tokens=False)
        shifts = starts.repeat(lengths_of(encodings))
        first, last = flatten([each.offsets for each in encodings], np.dtype((np.intp, 2))).T
        new = [flatten([each.ids for each in encodings], np.int32), first + shifts, last - first]
        if len(columns) > len(new):
            words = flatten([each.word_ids for each in encodings], np.intp)
            new.append((np.diff(words, prepend=-1) != 0) | (np.diff(shifts, prepend=-1) != 0))
        places = columns[1].searchsorted(shifts)
        return [np.insert(old, places, each) for old, each in zip(columns, new, strict=True)]

    def _place_words(self, text: str, entries: Array) -> None:
        """Replace the entries of the characters in words by the words' own."""
        in_word = entries == _IN_WORD
        edges = (where(in_word[1:] != in_word[:-1]) + 1).tolist()
        if in_word[0]:
            edges.insert(0, 0)
        if edges:
            words = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
            entries[in_word] = np.frombuffer(b"".join(self._words.look_up(words)), np.int32)

    def _encode_word(self, word: str) -> bytes:
        """An int32 entry for each of the word's characters."""
        # WordPiece counts the bytes of the normalized word. This is the character of each.
        chars: Any = range(len(word))
        if not (word.isascii() and word.isprintable()):
            chars = [at for at in chars for _ in self._normalized[ord(word[at])].encode()]
        entries = array("i", [_NO_TOKEN]) * len(word)
        continues = 0
        for piece in self._tokenize(word.translate(self._normalized)):
            start = chars[piece.offsets[0]]
            last = chars[piece.offsets[1] - 1]
            # A Hangul syllable has several tokens, which one entry cannot hold.
            if entries[start] != _NO_TOKEN or last - start >= _LONGEST or piece.id > _ID:
                return array("i", [_FOR_BACKEND]).tobytes() * len(word)
            entries[start] = piece.id | continues | (last - start) << _LENGTH_SHIFT
            continues = _CONTINUES
        return entries.tobytes()

    def _learn(self, codes: Array) -> None:
        for code in np.unique(codes[self._entries.take(codes) == _UNSEEN]).tolist():
            self._added.learn(code)
            self._entries[code] = self._classify(chr(code))

    def _classify(self, char: str) -> int:
        """The entry of a character, by what the backend does with it between two letters."""
        normalized = self._normalize(f"a{char}a")
        # Normalizing reorders combining marks, so one that is kept depends on its neighbours.
        if normalized != "aa" and unicodedata.category(char).startswith("M"):
            return _FOR_BACKEND
        words: list[Any] = self._pre_tokenize(normalized)
        match words:
            case [(word, _)] if word == normalized:
                self._normalized[ord(char)] = word[1:-1]
                return _IN_WORD
            case [("a", _), ("a", _)]:
                return _NO_TOKEN
            case [("a", _), (alone, _), ("a", _)]:
                first, *others = self._tokenize(alone)
                if not others and first.id <= _ID:
                    return int(first.id)
        return _FOR_BACKEND


def _place_added(matches: list[Match], entries: Any) -> bool:
    """Write added tokens into a list or array of entries. False if some need the backend.

    As in the backend, the leftmost match wins, and then the longest.

    >>> _place_added([(0, 2, 7), (1, 3, 8)], entries := [1, 2, 3]), entries[0] & _ID, entries[1:]
    (True, 7, [-1, 3])
    """
    done = 0
    undecided = []
    for start, end, index in matches:
        if index is None or index > _ID or end - start > _LONGEST:
            undecided.append((start, end))
        elif start >= done:
            rest = end - start - 1
            done = end
            entries[start:end] = [index | rest << _LENGTH_SHIFT, *[_NO_TOKEN] * rest]
    for start, end in undecided:
        entries[start:end] = [_FOR_BACKEND] * (end - start)
    return not undecided
