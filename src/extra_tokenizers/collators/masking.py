"""Masked-language-model collators that also mask a tokenizer's extra outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from extra_tokenizers.base import outputs_of
from extra_tokenizers.chinesebert.pinyin_ids import PINYIN
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.collators.arrays import are_equal
from extra_tokenizers.collators.names import IGNORE
from extra_tokenizers.collators.padding import Collated, DataCollatorWithExtraFields
from extra_tokenizers.collators.seeding import Streams
from extra_tokenizers.collators.table import Table
from extra_tokenizers.collators.whole_words import Segmenter, word_numbers, words_by_decoding
from extra_tokenizers.utils.aliases import Batchlike, Numbers
from extra_tokenizers.utils.containers import as_list
from extra_tokenizers.utils.optional import require
from extra_tokenizers.utils.ragged import Array


@dataclass
class DataCollatorForMaskedLMWithExtraFields(DataCollatorWithExtraFields):
    """Pad, and then mask tokens together with their extra outputs, which would give them away.

    It takes any tokenizer with a mask token, and the keyword arguments of
    `DataCollatorForLanguageModeling`. A token that is masked or replaced gets the `by_id` value of
    its new id in each output, or else 0. `labels` holds the chosen ids, and -100 elsewhere.

    Args:
        mlm_probability: The chance that a token, or a whole word, is chosen.
        seed: Makes runs repeatable. Without it, NumPy's global random state decides.
        mlm: If False, nothing is masked, and `labels` has -100 only for the pad token.
        mask_replace_prob: The share of the chosen tokens that become the mask token.
        random_replace_prob: The share of the chosen tokens that become a random token.
        whole_word_mask: Choose whole words, which spaces and punctuation set apart.
    """

    _: KW_ONLY
    mlm_probability: float = 0.15
    seed: int | None = None
    mlm: bool = True
    mask_replace_prob: float = 0.8
    random_replace_prob: float = 0.1
    whole_word_mask: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mlm and getattr(self.tokenizer, "mask_token", None) is None:
            raise TypeError(
                f"Masking needs a tokenizer with a mask token, and this "
                f"{type(self.tokenizer).__name__} has none. For a causal model, pass mlm=False."
            )
        if self.whole_word_mask and not self.mlm:
            raise ValueError("whole_word_mask=True needs mlm=True.")
        for name in ("mlm_probability", "mask_replace_prob", "random_replace_prob"):
            self._check_share(name)
        if self.mask_replace_prob + self.random_replace_prob > 1:
            raise ValueError("mask_replace_prob and random_replace_prob must add up to 1 at most.")

    def _check_share(self, name: str) -> None:
        share = getattr(self, name)
        if self.mlm and (share is None or not 0 <= share <= 1):
            raise ValueError(f"{name} must be from 0 to 1, not {share!r}.")

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "seed":  # Now, before a DataLoader copies the collator to its workers.
            self._streams = Streams(value)

    def __call__(  # type: ignore[override]
        self, features: Batchlike | Sequence[Numbers], return_tensors: str | None = None
    ) -> Collated:
        return self._collate(features, return_tensors or self.return_tensors)

    def _table(self, rows: Batchlike) -> Table:
        items = as_list(rows)
        if items is None:
            return super()._table(rows)
        if items and not isinstance(items[0], Mapping):
            items = [{"input_ids": ids} for ids in items]
        return super()._table(items)

    def _pad(self, table: Table) -> dict[str, Any]:
        if not table.path:
            _check_no_labels_are_lost(table)
        return super()._pad(table)

    def _finish(self, batch: dict[str, Any], table: Table) -> dict[str, Any]:
        ids = batch["input_ids"]
        if ids.dtype == object:
            raise ValueError("The rows of 'input_ids' differ in length, so masking needs padding.")
        self._add_missing_outputs(batch)
        if not self.mlm:
            return batch | {"labels": np.where(ids == self.tokenizer.pad_token_id, IGNORE, ids)}
        random = self._streams.generator()
        is_ordinary = self._are_ordinary()

        eligible = is_ordinary[ids]
        eligible &= batch.get("attention_mask", 1) != 0
        eligible &= batch.get("special_tokens_mask", 0) == 0
        chosen = np.zeros(ids.shape, bool)
        for row in np.ndindex(ids.shape[:-1]):
            chosen[row] = self._choose(ids[row], eligible[row], random)
        batch["labels"] = np.where(chosen, ids, IGNORE)

        fate = random.random(ids.shape)
        masked = chosen & (fate < self.mask_replace_prob)
        replaced = chosen & ~masked & (fate < self.mask_replace_prob + self.random_replace_prob)
        ids[masked] = self.tokenizer.mask_token_id
        ids[replaced] = random.choice(np.flatnonzero(is_ordinary), replaced.sum())
        self._mask_outputs(batch, masked, replaced, random)
        return batch

    def _add_missing_outputs(self, batch: dict[str, Any]) -> None:
        """Add any output that the rows lack, and that can be worked out from the unmasked ids."""

    def _are_ordinary(self) -> Array:
        """Return, for each id, whether it is that of a token other than a special one."""
        added = self.tokenizer.added_tokens_decoder
        is_ordinary = np.ones(max([self.tokenizer.vocab_size - 1, *added]) + 1, bool)
        is_ordinary[[index for index, token in added.items() if token.special]] = False
        is_ordinary[self.tokenizer.all_special_ids] = False
        return is_ordinary

    def _choose(self, ids: Array, eligible: Array, random: np.random.Generator) -> Array:
        """Return which of a row's tokens the model must predict."""
        is_drawn = random.random(len(ids)) < self.mlm_probability
        if self.whole_word_mask:
            tokens = _only_eligible(self.tokenizer.convert_ids_to_tokens(ids.tolist()), eligible)
            is_drawn = is_drawn[words_by_decoding(tokens, self.tokenizer.convert_tokens_to_string)]
        chosen: Array = is_drawn & eligible
        return chosen

    def _mask_outputs(
        self, batch: dict[str, Any], masked: Array, replaced: Array, random: np.random.Generator
    ) -> None:
        """Give the changed tokens the extra outputs of their new ids."""
        changed = masked | replaced
        for name, output in outputs_of(self.tokenizer).items():
            if name in batch:
                batch[name][changed] = output.without_text(batch["input_ids"][changed])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_streams": vars(self._streams)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of 0.1.0 and 0.2.0 hold `Streams` itself, and a table of the vocabulary.
        super().__setstate__({key: state[key] for key in state if key != "_vocabulary"})
        if isinstance(state["_streams"], dict):
            self._streams = Streams(None)
            vars(self._streams).update(state["_streams"])


@dataclass
class DataCollatorForPinyinMaskedLM(DataCollatorForMaskedLMWithExtraFields):
    """Pad, and then mask by the recipe of ChineseBERT's authors, which mostly chooses whole words.

    `[MASK]` gets no pinyin, and a random token gets one of its own readings. Rows without
    `pinyin_ids` are read before they are masked. The other options are the parent's.

    Args:
        mlm_probability: The share of a row's words, or tokens, that is chosen. At least one is.
        whole_word_probability: The share of rows in which words are chosen, not single tokens.
            Setting `whole_word_mask` to True or False makes it 1 or 0.
        segmenter: Splits a text into words. The default is `rjieba.cut`.
    """

    _: KW_ONLY
    whole_word_probability: float = 0.9
    segmenter: Segmenter | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.tokenizer, ChineseBertTokenizer):
            raise TypeError(
                f"This collator needs a ChineseBertTokenizer, but got a "
                f"{type(self.tokenizer).__name__}. Use DataCollatorForMaskedLMWithExtraFields."
            )
        super().__post_init__()
        self.whole_word_mask = self.whole_word_mask  # It wins over `whole_word_probability`.
        self._check_share("whole_word_probability")
        if self.mlm and self.whole_word_probability:
            self._segmenter()

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "whole_word_mask" and value is not None:
            self.whole_word_probability = float(value)

    def _segmenter(self) -> Segmenter:
        purpose = "Whole-word masking without a segmenter of your own"
        return self.segmenter or require("rjieba", purpose).cut

    def _add_missing_outputs(self, batch: dict[str, Any]) -> None:
        if PINYIN not in batch:  # The authors read a text before they masked it.
            batch[PINYIN] = self.tokenizer.convert_ids_to_pinyin_ids(batch["input_ids"])

    def _choose(self, ids: Array, eligible: Array, random: np.random.Generator) -> Array:
        if not (eligible.any() and self.mlm_probability):
            return np.zeros(len(ids), bool)
        if random.random() < self.whole_word_probability:
            tokens = _only_eligible(self.tokenizer._characters().tokens[ids], eligible)
            units = np.array(word_numbers(tokens, self._segmenter()))
        else:
            units = eligible.cumsum() - 1
        total = units.max() + 1
        # Rounding at random keeps the share right in short rows too.
        count = max(1, int(total * self.mlm_probability + random.random()))
        chosen: Array = (random.permutation(total) < count)[units] & eligible
        return chosen

    def _mask_outputs(
        self, batch: dict[str, Any], masked: Array, replaced: Array, random: np.random.Generator
    ) -> None:
        super()._mask_outputs(batch, masked, replaced, random)
        bounds, readings = self.tokenizer._characters().readings(self.tokenizer._tables)
        drawn = batch["input_ids"][replaced]
        batch[PINYIN][masked] = 0
        batch[PINYIN][replaced] = readings[random.integers(bounds[drawn], bounds[drawn + 1])]


def _only_eligible(tokens: Sequence[str] | Array, eligible: Array) -> list[str | None]:
    """Return a row's tokens, with None for each that may not be chosen."""
    return list(np.where(eligible, np.asarray(tokens, object), np.array(None)).tolist())


def _check_no_labels_are_lost(table: Table) -> None:
    """A copy of the ids, which many scripts add as `labels`, holds nothing that masking loses."""
    labels = table.columns.get("labels")
    ids = table.columns.get("input_ids")
    if labels is None or ids is None or not labels.has_sequences:
        return
    if not all(map(are_equal, labels.values, ids.values)):
        raise ValueError(
            "The rows already have a 'labels' column, which masking would overwrite. Remove or "
            "rename it. If the rows are masked already, use DataCollatorWithExtraFields."
        )
