"""A vocabulary as characters: for reading ids that never were text, and for making typos."""

import random
import sys
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from extra_tokenizers.chinesebert.containers import map_rows
from extra_tokenizers.inputs import check_column, check_text
from extra_tokenizers.pinyin.han import count_han, han_char
from extra_tokenizers.pinyin.homophones import Homophones
from extra_tokenizers.ragged import Array, boundaries, code_points, join_lines, lengths_of, spans

_BY_ENGINE: "WeakKeyDictionary[Any, Characters]" = WeakKeyDictionary()


class Characters:
    """The characters of each token, as the tokenizer is now."""

    def __init__(self, tokenizer: Any) -> None:
        self._transcriber, self._table = tokenizer._transcriber, tokenizer._pinyin.table
        special = {i for i, token in tokenizer.added_tokens_decoder.items() if token.special}
        tokens = tokenizer.convert_ids_to_tokens(range(max(tokenizer.get_vocab().values()) + 1))
        # A line break has no reading and ends a phrase. The last one stands for -100.
        tokens = [
            "\n" if index in special or not each else each for index, each in enumerate(tokens)
        ]
        self._tokens = [*tokens, "\n"]
        texts = [token.removeprefix("##") or token for token in self._tokens]
        self._codes, self._lengths = code_points("".join(texts)), lengths_of(texts)
        self._starts = boundaries(self._lengths)[:-1]
        self._alone = np.array([*map(self._transcriber.read_token, self._tokens)])

    @classmethod
    def of(cls, tokenizer: Any) -> "Characters":
        """Made once for each state of the tokenizer's backend."""
        with tokenizer._lock:
            if (engine := tokenizer._engine(sys.maxsize)) is None:
                return cls(tokenizer)
            if engine not in _BY_ENGINE:
                _BY_ENGINE[engine] = cls(tokenizer)
            return _BY_ENGINE[engine]

    def pinyin_ids(self, input_ids: Any) -> Any:
        """See `ChineseBertTokenizer.convert_ids_to_pinyin_ids`."""
        return map_rows(self._read, input_ids, "input_ids")

    def _read(self, ids: Array) -> Array:
        """Spell the rows out as one text, read that, and look at the start of each token.

        ids        [CLS]  银  行  ##ing  (end of the row)
        text       \\n     银  行  ing    \\n
        readings   0     yin2 hang2  0
        """
        size = len(self._tokens) - 1
        if (wrong := ids[((ids < 0) & (ids != -100)) | (ids >= size)]).size:
            raise ValueError(f"input_ids holds {wrong[0]}, which is not an id of this vocabulary.")
        rows = np.atleast_1d(ids)
        ended = np.full((*rows.shape[:-1], rows.shape[-1] + 1), size)
        ended[..., :-1] = np.where(rows < 0, size, rows)
        flat = ended.ravel()
        lengths = self._lengths[flat]
        codes = np.append(self._codes[spans(self._starts[flat], lengths)], 0)
        readings = self._transcriber.read_codes(codes)[boundaries(lengths)[:-1]] * (lengths == 1)
        readings = np.where(readings, readings, self._alone[flat])
        found: Array = self._table.take(
            readings.reshape(ended.shape)[..., :-1].reshape(ids.shape), 0
        )
        return found

    @cached_property
    def _homophones(self) -> Homophones:
        return Homophones(self._transcriber, filter(None, map(han_char, self._tokens)))

    def homophones(self, char: str, tone: bool) -> list[str]:
        """See `ChineseBertTokenizer.homophones`."""
        if len(check_text(char, sys.maxsize, name="char")) != 1:
            raise ValueError(f"homophones takes one character, but got {len(char)}.")
        return self._homophones.of(char, tone)

    def add_typos(self, texts: Any, rate: float, seed: int | None, limit: int) -> Any:
        """See `ChineseBertTokenizer.add_typos`."""
        if isinstance(texts, str):
            return self.add_typos([texts], rate, seed, limit)[0]
        if not (isinstance(rate, Real) and 0 <= rate <= 1):
            raise ValueError(f"rate must be a number from 0 to 1, not {rate!r}.")
        joined, bounds = join_lines(check_column(texts, limit, "texts"))
        codes = code_points(joined + "\n")
        # `set_seed` seeds `random`, and each forked process or DataLoader worker reseeds it.
        rng = np.random.default_rng(random.getrandbits(64) if seed is None else seed)
        count = int(rate * count_han(joined) + rng.random())  # Rounded at random, so without bias.
        readings = self._transcriber.read_in_context(codes)
        mistyped = self._homophones.mistype(codes, readings, count, rng)
        joined = mistyped.astype("<u4").tobytes().decode("utf-32-le")
        return [joined[start : end - 1] for start, end in pairwise(bounds.tolist())]
