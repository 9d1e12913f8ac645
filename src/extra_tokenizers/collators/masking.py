"""ChineseBERT's masked-language-model recipe."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.collators.names import IGNORE
from extra_tokenizers.collators.padding import DataCollatorWithExtraFields
from extra_tokenizers.collators.seeding import Streams
from extra_tokenizers.collators.words import Segmenter, word_numbers
from extra_tokenizers.optional import require
from extra_tokenizers.ragged import Array

_MASKED_SHARE, _REPLACED_SHARE = 0.8, 0.1


@dataclass
class DataCollatorForPinyinMaskedLM(DataCollatorWithExtraFields):
    """Pads, then masks as ChineseBERT's authors did, without leaving the answer in the pinyin.

    Of the chosen tokens, 80% become `[MASK]` with no pinyin, 10% become a random token with one
    of that token's readings, and 10% stay. `labels` holds the chosen ids, and -100 elsewhere.

    Args:
        mlm_probability: The share of a row's words, or tokens, that is chosen. At least one is.
        whole_word_probability: The share of rows in which words are chosen, not single tokens.
        segmenter: Splits a text into words. The default is `rjieba.cut`.
        seed: Makes runs repeatable. Without it, NumPy's global random state decides.
    """

    _: KW_ONLY
    mlm_probability: float = 0.15
    whole_word_probability: float = 0.9
    segmenter: Segmenter | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        tokenizer = self.tokenizer
        if not isinstance(tokenizer, ChineseBertTokenizer) or tokenizer.mask_token is None:
            raise TypeError(
                "This collator needs a ChineseBertTokenizer with a mask token, but got a "
                f"{type(tokenizer).__name__}."
            )
        for name in ("mlm_probability", "whole_word_probability"):
            if not 0 <= getattr(self, name) <= 1:
                raise ValueError(f"{name} must be from 0 to 1, not {getattr(self, name)!r}.")
        if self.whole_word_probability:
            self._segmenter()
        self._streams = Streams(self.seed)
        self._vocabulary = _Vocabulary(tokenizer)

    def _segmenter(self) -> Segmenter:
        purpose = "Whole-word masking without a segmenter of your own"
        return self.segmenter or require("rjieba", purpose).cut

    def _finish(self, batch: dict[str, Any]) -> dict[str, Any]:
        if "pinyin_ids" not in batch:
            raise ValueError(
                "The rows have no 'pinyin_ids'. Tokenize with ChineseBertTokenizer. Under Trainer, "
                "the model's forward must also name pinyin_ids, or the column is dropped."
            )
        ids, pinyin = batch["input_ids"], batch["pinyin_ids"]
        if ids.dtype == object:
            raise ValueError("The rows of 'input_ids' differ in length, so masking needs padding.")
        if not self._vocabulary.describes(self.tokenizer):
            self._vocabulary = _Vocabulary(self.tokenizer)
        vocabulary, random = self._vocabulary, self._streams.generator()

        eligible = vocabulary.is_ordinary[ids]
        eligible &= (batch.get("attention_mask", 1) != 0) & (
            batch.get("special_tokens_mask", 0) == 0
        )
        chosen = np.zeros(ids.shape, bool)
        for row in np.ndindex(ids.shape[:-1]):
            chosen[row] = self._choose(ids[row], eligible[row], random)
        batch["labels"] = np.where(chosen, ids, IGNORE)

        fate = random.random(ids.shape)
        masked = chosen & (fate < _MASKED_SHARE)
        replaced = chosen & ~masked & (fate < _MASKED_SHARE + _REPLACED_SHARE)
        ids[masked], pinyin[masked] = self.tokenizer.mask_token_id, 0
        ids[replaced], pinyin[replaced] = vocabulary.draw(replaced.sum(), random)
        return batch

    def _choose(self, ids: Array, eligible: Array, random: np.random.Generator) -> Array:
        if not (eligible.any() and self.mlm_probability):
            return np.zeros(len(ids), bool)
        if random.random() < self.whole_word_probability:
            tokens = np.where(eligible, self._vocabulary.tokens[ids], np.array(None)).tolist()
            units = np.array(word_numbers(tokens, self._segmenter()))
        else:
            units = eligible.cumsum() - 1
        total = units.max() + 1
        # Rounding at random keeps the share right in short rows too.
        count = max(1, int(total * self.mlm_probability + random.random()))
        chosen: Array = (random.permutation(total) < count)[units] & eligible
        return chosen


class _Vocabulary:
    """A tokenizer's tokens and their readings, as arrays by id."""

    def __init__(self, tokenizer: Any) -> None:
        self._state = _state(tokenizer)
        self.tokens = np.array(tokenizer.convert_ids_to_tokens(range(len(tokenizer))), object)
        self.is_ordinary = np.ones(len(self.tokens), bool)
        self.is_ordinary[self._state[1]] = False
        self._ordinary = np.flatnonzero(self.is_ordinary)
        self._bounds, self._rows = tokenizer._characters().readings(tokenizer._tables)

    def describes(self, tokenizer: Any) -> bool:
        """False once tokens have been added."""
        return self._state == _state(tokenizer)

    def draw(self, count: int, random: np.random.Generator) -> tuple[Array, Array]:
        """Random ordinary tokens, each with one of its readings."""
        ids = random.choice(self._ordinary, count)
        return ids, self._rows[random.integers(self._bounds[ids], self._bounds[ids + 1])]


def _state(tokenizer: Any) -> tuple[int, list[int]]:
    """How many tokens have been added, and which ids are special."""
    added = tokenizer.added_tokens_decoder
    special = {index for index, token in added.items() if token.special}
    return len(added), sorted(special | {*tokenizer.all_special_ids})
