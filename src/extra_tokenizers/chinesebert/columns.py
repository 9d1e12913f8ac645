"""Tokenizing Chinese by table look-up, since nearly every token is one character.

The backend is asked once what it does with each distinct character. Characters that are tokens
of their own come from a table, and only the distinct remaining words go to the backend.
"""

import re
import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa
from tokenizers import models, normalizers, pre_tokenizers

from extra_tokenizers.encoding.tokens import Tokens, encode_distinct
from extra_tokenizers.pinyin.lexicon import CODE_POINTS
from extra_tokenizers.pinyin.transcriber import Transcriber
from extra_tokenizers.ragged import Array, boundaries, code_points, join_lines, lengths_of, spans

# A character's entry in the table is its token id, or one of these. A character that the
# normalizer drops joins its neighbours, so it counts as part of a word.
_SEPARATOR, _IN_WORD, _UNSURE, _UNSEEN = -1, -2, -3, -4


class CharTable:
    """What one backend does with each character. It is a cache: a copy starts empty."""

    def __init__(self) -> None:
        self._state: object = None

    def __reduce__(self) -> tuple[type["CharTable"], tuple[()]]:
        return CharTable, ()

    def follow(self, backend: Any) -> bool:
        """Start afresh if the backend has changed. False if it is too odd for a table."""
        if not (
            isinstance(backend.normalizer, normalizers.BertNormalizer)
            and isinstance(backend.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
            and isinstance(backend.model, models.WordPiece)
        ):
            return False
        added, model = backend.get_added_tokens_decoder(), backend.model
        size = backend.get_vocab_size(with_added_tokens=False)
        state = (
            repr(backend.normalizer),
            {index: repr(token) for index, token in added.items()},
            (model.unk_token, model.continuing_subword_prefix, model.max_input_chars_per_word),
            [model.id_to_token(index) for index in range(0, size, size // 32 + 1)],
            size,
        )
        self._model = model
        if state != self._state:
            self._normalize = backend.normalizer.normalize_str
            self._pre_tokenize = backend.pre_tokenizer.pre_tokenize_str
            self._normalized: dict[int, str] = {}
            self._entries = np.full(CODE_POINTS, _UNSEEN, np.int32)
            raw = [token.content for token in added.values() if not token.normalized]
            self._added = re.compile("|".join(map(re.escape, raw)) or "(?!)")
            # A token that is matched after normalizing is given away by its first character.
            normalized = (token.content for token in added.values() if token.normalized)
            self._initials = {self._normalize(content).strip()[:1] for content in normalized}
            self._state = state
        return "" not in self._initials

    def split(self, texts: list[str], transcriber: Transcriber) -> Tokens:
        """The texts' tokens and pinyin."""
        joined, bounds = join_lines(texts)
        codes = code_points(joined)
        readings = transcriber.read_codes(codes)
        entries = self._entries.take(codes)
        if (lowest := entries.min()) == _UNSEEN:
            unseen = np.unique(codes[entries == _UNSEEN])
            self._entries[unseen] = [*map(self._classify, unseen.tolist())]
            entries = self._entries.take(codes)

        # Every position of a match, since one may run on over the newline into the next text.
        added = [index for match in self._added.finditer(joined) for index in range(*match.span())]
        doubts = [np.array(added, np.intp)]
        if lowest <= _UNSURE:
            doubts.append(np.flatnonzero(entries == _UNSURE))
        in_words = np.flatnonzero(entries == _IN_WORD)
        doubts.append(in_words[readings.take(in_words) != 0])  # Such as 〇, which needs offsets.
        doubts.append(self._place_words(entries, codes, in_words))

        unsure = np.zeros(len(texts), bool)
        unsure[np.searchsorted(bounds, np.concatenate(doubts), "right") - 1] = True
        positions = np.flatnonzero(entries >= 0)
        rows = transcriber.table.view(np.int64).ravel().take(readings.take(positions))
        counts = np.diff(np.searchsorted(positions, bounds))
        return Tokens(entries.take(positions), counts, unsure, {"pinyin_ids": rows})

    def _classify(self, code: int) -> int:
        """The entry of a character, by what the backend does with it between two letters."""
        char = chr(code)
        normalized = self._normalize(f"a{char}a")
        # Normalizing reorders combining marks, so one that is kept depends on its neighbours.
        is_mark = normalized != "aa" and unicodedata.category(char).startswith("M")
        if is_mark or not self._initials.isdisjoint(normalized[1:-1]):
            return _UNSURE
        match self._pre_tokenize(normalized):
            case [(word, _)] if word == normalized:
                self._normalized[code] = word[1:-1]
                return _IN_WORD
            case [("a", _), ("a", _)]:
                return _SEPARATOR
            case [("a", _), (alone, _), ("a", _)] if (
                len(pieces := self._model.tokenize(alone)) == 1
            ):
                return int(pieces[0].id)
        return _UNSURE

    def _place_words(self, entries: Array, codes: Array, in_words: Array) -> Array:
        """Write each word's ids over its first characters. Returns where they did not fit."""
        if not in_words.size:
            return in_words
        heads = np.flatnonzero(np.diff(in_words, prepend=-2) > 1)
        starts, lengths = in_words.take(heads), np.diff(heads, append=len(in_words))
        # Arrow finds the distinct words, as UTF-32 with a newline after each.
        bounds = boundaries(lengths + 1)
        lines = codes.take(spans(starts, lengths + 1)).astype("<u4")
        lines[bounds[1:] - 1] = ord("\n")
        buffers = [None, pa.py_buffer(bounds.astype(np.int64) * 4), pa.py_buffer(lines)]
        words = pa.Array.from_buffers(pa.large_binary(), len(starts), buffers)
        pool, firsts, counts = encode_distinct(words, self._encode_lines)
        too_many = counts > lengths  # Hangul has more tokens than characters.
        counts[too_many] = 0
        entries[spans(starts, counts)] = pool.take(spans(firsts, counts))
        return starts[too_many]

    def _encode_lines(self, lines: pa.Array) -> tuple[Array, Array]:
        """The ids of the words end to end, and how many each has."""
        text = str(lines.buffers()[2][: lines.total_values_length], "utf-32-le")
        words = text.translate(self._normalized).split("\n")[:-1]
        pieces = [*map(self._model.tokenize, words)]
        ids = np.array([piece.id for word in pieces for piece in word], np.int32)
        return ids, lengths_of(pieces)
