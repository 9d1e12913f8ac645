"""A vocabulary as characters: for reading ids that never were text, and for making typos."""

import random
import sys
from functools import cached_property
from itertools import chain, pairwise
from numbers import Real

import numpy as np

from extra_tokenizers.chinesebert.pinyin_ids import PINYIN, PinyinOutput
from extra_tokenizers.chinesebert.tables import Tables
from extra_tokenizers.encoding import placing
from extra_tokenizers.encoding.engine import Engine
from extra_tokenizers.pinyin.han import count_han, han_char
from extra_tokenizers.pinyin.homophones import Homophones
from extra_tokenizers.pinyin.id_tables import texts_of
from extra_tokenizers.utils.aliases import Numbers
from extra_tokenizers.utils.ragged import (
    Array,
    boundaries,
    code_points,
    join_lines,
    lengths_of,
    spans,
    text_of,
)
from extra_tokenizers.utils.tensor_types import map_rows
from extra_tokenizers.validation.texts import check_text


class Characters:
    """The characters and readings of each token id, for one `Engine`."""

    def __init__(self, engine: Engine) -> None:
        output = engine.outputs[PINYIN]
        assert isinstance(output, PinyinOutput)
        self.output = output
        self._transcriber = output.transcriber
        self._backend = engine.snapshot.backend
        self._readings: tuple[Array, Array] | None = None
        tokens = engine.tokens()
        self.tokens = np.array(tokens, object)
        self.is_special = np.zeros(len(tokens), bool)
        for index, token in engine.snapshot.added_tokens.items():
            self.is_special[index] = token.special

        # The last text stands for -100.
        texts = texts_of(tokens, np.flatnonzero(self.is_special).tolist())
        self._texts = texts
        self._codes = code_points("".join(texts))
        self._lengths = lengths_of(texts)
        self._starts = boundaries(self._lengths)[:-1]

    def pinyin_ids(self, input_ids: Numbers) -> Numbers:
        return map_rows(self._read, input_ids, "input_ids")

    def _read(self, ids: Array) -> Array:
        """Spell the rows out as one text, read that, and look at the start of each token.

        ids        [CLS]  银  行  ##ing  (end of the row)
        text       \\n     银  行  ing    \\n
        readings   0     yin2 hang2  0
        """
        break_id = len(self._texts) - 1
        wrong = ids[((ids < 0) & (ids != -100)) | (ids >= break_id)]
        if wrong.size:
            raise ValueError(f"input_ids holds {wrong[0]}, which is not an id of this vocabulary.")
        rows = np.atleast_1d(ids)
        with_ends = np.full((*rows.shape[:-1], rows.shape[-1] + 1), break_id)
        with_ends[..., :-1] = np.where(rows < 0, break_id, rows)

        flat_ids = with_ends.ravel()
        lengths = self._lengths[flat_ids]
        codes = np.append(self._codes[spans(self._starts[flat_ids], lengths)], 0)
        by_char = self._transcriber.read_codes(codes)
        is_token = flat_ids != break_id
        starts = boundaries(lengths)[:-1]
        numbers = (
            placing.place(self.output, by_char, flat_ids * is_token, starts, lengths) * is_token
        )
        numbers = numbers.reshape(with_ends.shape)[..., :-1].reshape(ids.shape)
        entries: Array = self._transcriber.table.take(numbers, axis=0)
        return entries

    def readings(self, tables: Tables) -> tuple[Array, Array]:
        """List each id's possible readings, from `id2pinyin` or else from the lexicon.

        Returns where each id's readings start, and the eight ids of all of them, end to end.
        """
        if self._readings is None:
            id2pinyin = tables.to_json().get("id2pinyin", {})
            size = self._backend.get_vocab_size(False)
            reader = self._transcriber.reader
            rows = self._transcriber.entries
            by_id = []
            for index, token in enumerate(self.tokens):
                # An added token may have an id that the table lists for a longer vocabulary.
                known = id2pinyin.get(str(index)) if index < size else None
                char = token.removeprefix("##")
                if known is None and len(char) == 1:
                    known = [rows[syllable] for syllable in reader.all_readings(char)]
                by_id.append(known or [rows[0]])
            self._readings = boundaries(lengths_of(by_id)), np.array([*chain(*by_id)], np.int8)
        return self._readings

    @cached_property
    def _homophones(self) -> Homophones:
        return Homophones(self._transcriber, filter(None, map(han_char, self._texts)))

    def homophones(self, char: str, tone: bool) -> list[str]:
        if len(check_text(char, sys.maxsize, name="char")) != 1:
            raise ValueError(f"homophones takes one character, but got {len(char)}.")
        return self._homophones.of(char, tone)

    def add_typos(self, texts: list[str], rate: float, seed: int | None) -> list[str]:
        if not (isinstance(rate, Real) and 0 <= rate <= 1):
            raise ValueError(f"rate must be a number from 0 to 1, not {rate!r}.")
        _, joined, codes, bounds = join_lines([*texts, ""])
        # `set_seed` seeds `random`, and each forked process or DataLoader worker reseeds it.
        rng = np.random.default_rng(random.getrandbits(64) if seed is None else seed)
        count = int(rate * count_han(joined) + rng.random())  # Rounded at random, so without bias.
        readings = self._transcriber.read_in_context(codes)
        mistyped = self._homophones.mistype(codes, readings, count, rng)
        joined = text_of(mistyped)
        return [joined[start : end - 1] for start, end in pairwise(bounds[:-1].tolist())]
