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
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any, Self

import numpy as np
from tokenizers import models, normalizers, pre_tokenizers

from extra_tokenizers.encoding.added_tokens import AddedTokenFinder, Match
from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.tokens import ONE_EACH, TextTokens, Tokens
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

# A character's entry is one of these four negative numbers, or else a token.
_NO_TOKEN = -1
"""White space, or a later character of a token."""
_IN_WORD = -2
"""For WordPiece. A character that the normalizer drops joins its neighbours, so it is one too."""
_FOR_BACKEND = -3
_UNSEEN = -4
# From its lowest bit, a token has its id, whether it goes on with a word, and its length less one.
_ID = (1 << 20) - 1
_CONTINUES = 1 << 20
_LENGTH_SHIFT = 21
_LONGEST = 1024

_RUN_OF_TRUE = re.compile(b"\x01+")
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
        lowest = entries.item(entries.argmin())  # One look shows which of the steps are needed.
        if lowest == _UNSEEN:
            self._learn(lines.codes)
            return self.split(lines, split_special_tokens, with_words)
        if lowest <= _IN_WORD:
            self._place_words(lines.text, entries)
            lowest = entries.item(entries.argmin())
        matches = self._added.find(lines.text)
        needs_backend = not _place_added(matches, entries) or lowest == _FOR_BACKEND
        if needs_backend:
            passage_starts, passage_ends = self._find_passages(lines, entries, matches)
            entries[spans(passage_starts, passage_ends - passage_starts)] = _NO_TOKEN

        starts = where(entries >= 0)
        entries = entries.take(starts)
        columns = [entries & _ID, starts, (entries >> _LENGTH_SHIFT) + 1]
        if with_words:
            columns.append(entries & _CONTINUES == 0)
        if needs_backend:
            columns = self._splice(
                columns, lines.text, passage_starts, passage_ends, split_special_tokens
            )
        ids, starts, lengths = columns[:3]
        words = columns[3].cumsum() - 1 if with_words else None
        bounds = starts.searchsorted(lines.bounds)
        return Tokens(bounds[1:] - bounds[:-1], ids, starts, lengths, words)

    def split_one(self, text: str, split_special_tokens: bool, with_words: bool) -> TextTokens:
        entry_array = self._entries.take(code_points(text))
        entries = entry_array.tolist()
        lowest = min(entries) if text else 0
        if lowest == _UNSEEN:
            self._learn(code_points(text))
            return self.split_one(text, split_special_tokens, with_words)
        if lowest == _IN_WORD:
            for word in _RUN_OF_TRUE.finditer((entry_array == _IN_WORD).tobytes()):
                start, end = word.span()
                (encoded,) = self._words.look_up([text[start:end]])
                entries[start:end] = array("i", encoded)
        matches = self._added.find(text)
        if matches:
            _place_added(matches, entries)
        elif lowest >= 0 and len(text) <= len(ONE_EACH):  # Every character is a word and a token.
            return entries, ONE_EACH[: len(text)], list(range(len(text))) if with_words else []

        if (matches or lowest < _NO_TOKEN) and _FOR_BACKEND in entries:
            with self._snapshot.configured(split_special_tokens) as backend:
                encoding = backend.encode(text, add_special_tokens=False)
            return encoding.ids, encoding.offsets, encoding.word_ids if with_words else []
        ids = [entry & _ID for entry in entries if entry >= 0]
        offsets = [
            (start, start + 1 + (entry >> _LENGTH_SHIFT))
            for start, entry in enumerate(entries)
            if entry >= 0
        ]
        if not with_words:
            return ids, offsets, []
        starts_word = [not entry & _CONTINUES for entry in entries if entry >= 0]
        return ids, offsets, list(accumulate(starts_word, initial=-1))[1:]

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
        is_anchor = self._entries.take(lines.codes) >= 0
        is_anchor[[index for start, end, _ in matches for index in range(start, end)]] = False
        anchors = np.concatenate(([0], where(is_anchor), [len(entries)]))

        odd_chars = where(entries == _FOR_BACKEND)
        next_anchor = anchors.searchsorted(odd_chars, "right")
        next_line = lines.bounds.searchsorted(odd_chars, "right")
        starts = np.maximum(anchors[next_anchor - 1], lines.bounds[next_line - 1])
        ends = np.minimum(anchors[next_anchor] + 1, lines.bounds[next_line] - 1)
        # Each odd character has a passage so far. Join those that are near, within one text.
        are_apart = (starts[1:] - ends[:-1] >= _NEAR) | (next_line[1:] != next_line[:-1])
        return starts[np.append(True, are_apart)], ends[np.append(are_apart, True)]

    def _splice(
        self, columns: list[Array], text: str, starts: Array, ends: Array, split_special: bool
    ) -> list[Array]:
        """Insert the passages' tokens into the ids, starts, lengths and any word starts."""
        passages = [
            text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        ]
        with self._snapshot.configured(split_special) as backend:
            encodings = backend.encode_batch(passages, add_special_tokens=False)
        passage_start = starts.repeat(lengths_of(encodings))  # For each new token.
        ids = flatten([encoding.ids for encoding in encodings], np.int32)
        offsets = flatten([encoding.offsets for encoding in encodings], np.dtype((np.intp, 2)))
        new_columns = [ids, offsets[:, 0] + passage_start, offsets[:, 1] - offsets[:, 0]]
        if len(columns) > len(new_columns):
            words = flatten([encoding.word_ids for encoding in encodings], np.intp)
            starts_passage = np.diff(passage_start, prepend=-1) != 0
            new_columns.append(starts_passage | (np.diff(words, prepend=-1) != 0))
        indices = columns[1].searchsorted(passage_start)
        return [np.insert(old, indices, new) for old, new in zip(columns, new_columns, strict=True)]

    def _place_words(self, text: str, entries: Array) -> None:
        """Replace the entries of the characters in words by the words' own."""
        in_word = entries == _IN_WORD
        # The text ends with a line break, so the edges are starts and ends in turn.
        edges = (where(in_word[1:] != in_word[:-1]) + 1).tolist()
        if in_word[0]:
            edges.insert(0, 0)
        if edges:
            words = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
            entries[in_word] = np.frombuffer(b"".join(self._words.look_up(words)), np.int32)

    def _encode_word(self, word: str) -> bytes:
        """An int32 entry for each of the word's characters."""
        # WordPiece's offsets count the bytes of the normalized word.
        char_of_byte: Sequence[int] = range(len(word))
        if not (word.isascii() and word.isprintable()):
            char_of_byte = [
                index
                for index, char in enumerate(word)
                for _ in self._normalized[ord(char)].encode()
            ]
        entries = array("i", [_NO_TOKEN]) * len(word)
        continues = 0
        for piece in self._tokenize(word.translate(self._normalized)):
            first = char_of_byte[piece.offsets[0]]
            last = char_of_byte[piece.offsets[1] - 1]
            # A Hangul syllable has several tokens, which one entry cannot hold.
            if entries[first] != _NO_TOKEN or last - first >= _LONGEST or piece.id > _ID:
                return array("i", [_FOR_BACKEND]).tobytes() * len(word)
            entries[first] = piece.id | continues | (last - first) << _LENGTH_SHIFT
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
            case [(word, _)] if word == normalized:  # It stays in one word with them.
                self._normalized[ord(char)] = word[1:-1]
                return _IN_WORD
            case [("a", _), ("a", _)]:  # It only parts them.
                return _NO_TOKEN
            case [("a", _), (alone, _), ("a", _)]:  # It is a word by itself.
                first, *others = self._tokenize(alone)
                if not others and first.id <= _ID:
                    return int(first.id)
        return _FOR_BACKEND


def _place_added(matches: list[Match], entries: list[int] | Array) -> bool:
    """Write added tokens into the entries. False if some need the backend.

    As in the backend, the leftmost match wins, and then the longest.

    >>> entries = [1, 2, 3]
    >>> _place_added([(0, 2, 7), (1, 3, 8)], entries), entries[0] & _ID, entries[1:]
    (True, 7, [-1, 3])
    """
    placed_until = 0
    undecided = []
    for start, end, index in matches:
        if index is None or index > _ID or end - start > _LONGEST:
            undecided.append((start, end))
        elif start >= placed_until:
            later_chars = end - start - 1
            entry = index | later_chars << _LENGTH_SHIFT
            entries[start:end] = [entry] + [_NO_TOKEN] * later_chars
            placed_until = end
    for start, end in undecided:
        entries[start:end] = [_FOR_BACKEND] * (end - start)
    return not undecided
