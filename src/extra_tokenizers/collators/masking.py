"""ChineseBERT's masked-language-model recipe."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from extra_tokenizers.base import outputs_of
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.collators.arrays import are_equal
from extra_tokenizers.collators.names import IGNORE
from extra_tokenizers.collators.padding import Collated, DataCollatorWithExtraFields
from extra_tokenizers.collators.seeding import Streams
from extra_tokenizers.collators.table import Table
from extra_tokenizers.collators.whole_words import Segmenter, word_numbers
from extra_tokenizers.utils.aliases import Batchlike, Numbers
from extra_tokenizers.utils.containers import as_list
from extra_tokenizers.utils.optional import require
from extra_tokenizers.utils.ragged import Array

_SHARES = ("mlm_probability", "whole_word_probability", "mask_replace_prob", "random_replace_prob")


@dataclass
class DataCollatorForPinyinMaskedLM(DataCollatorWithExtraFields):
    """Pads, then masks as ChineseBERT's authors did, without leaving the answer in the pinyin.

    Of the chosen tokens, 80% become `[MASK]` with no pinyin, 10% become a random token with one
    of that token's readings, and 10% stay. `labels` holds the chosen ids, and -100 elsewhere.
    It takes the keyword arguments of `DataCollatorForLanguageModeling`, and bare lists of ids.

    Args:
        mlm_probability: The share of a row's words, or tokens, that is chosen. At least one is.
        whole_word_probability: The share of rows in which words are chosen, not single tokens.
        segmenter: Splits a text into words. The default is `rjieba.cut`.
        seed: Makes runs repeatable. Without it, NumPy's global random state decides.
        mlm: If False, nothing is masked, and `labels` holds the ids with -100 for padding.
        mask_replace_prob: The share of the chosen tokens that become `[MASK]`.
        random_replace_prob: The share of them that become a random token.
        whole_word_mask: True or False stands for a `whole_word_probability` of 1 or 0.
    """

    _: KW_ONLY
    mlm_probability: float = 0.15
    whole_word_probability: float = 0.9
    segmenter: Segmenter | None = None
    seed: int | None = None
    mlm: bool = True
    mask_replace_prob: float = 0.8
    random_replace_prob: float = 0.1
    whole_word_mask: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        tokenizer = self.tokenizer
        if not isinstance(tokenizer, ChineseBertTokenizer) or tokenizer.mask_token is None:
            raise TypeError(
                "This collator needs a ChineseBertTokenizer with a mask token, but got a "
                f"{type(tokenizer).__name__}."
            )
        if self.whole_word_mask and not self.mlm:
            raise ValueError("whole_word_mask=True needs mlm=True.")
        for name in _SHARES if self.mlm else ():
            share = getattr(self, name)
            if share is None or not 0 <= share <= 1:
                raise ValueError(f"{name} must be from 0 to 1, not {share!r}.")
        if self.mask_replace_prob + self.random_replace_prob > 1:
            raise ValueError("mask_replace_prob and random_replace_prob must add up to 1 at most.")
        if self.mlm and self.whole_word_probability:
            self._segmenter()

    def __setattr__(self, name: str, value: Any) -> None:
        """Options take effect when they are set, also after construction."""
        super().__setattr__(name, value)
        if name == "seed":  # Now, before a DataLoader copies the collator to its workers.
            self._streams = Streams(value)
        elif name == "whole_word_mask" and value is not None:
            self.whole_word_probability = float(value)

    def __call__(  # type: ignore[override]
        self, features: Batchlike | Sequence[Numbers], return_tensors: str | None = None
    ) -> Collated:
        return self._collate(features, return_tensors or self.return_tensors)

    def _segmenter(self) -> Segmenter:
        purpose = "Whole-word masking without a segmenter of your own"
        return self.segmenter or require("rjieba", purpose).cut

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
        tokenizer: Any = self.tokenizer
        if "pinyin_ids" not in batch:  # The authors read a text before they masked it.
            batch["pinyin_ids"] = tokenizer.convert_ids_to_pinyin_ids(ids)
        pinyin = batch["pinyin_ids"]
        if not self.mlm:
            return batch | {"labels": np.where(ids == tokenizer.pad_token_id, IGNORE, ids)}
        characters = tokenizer._characters()
        random = self._streams.generator()
        is_ordinary = ~characters.is_special
        is_ordinary[tokenizer.all_special_ids] = False

        eligible = is_ordinary[ids]
        eligible &= batch.get("attention_mask", 1) != 0
        eligible &= batch.get("special_tokens_mask", 0) == 0
        chosen = np.zeros(ids.shape, bool)
        for row in np.ndindex(ids.shape[:-1]):
            chosen[row] = self._choose(characters.tokens[ids[row]], eligible[row], random)
        batch["labels"] = np.where(chosen, ids, IGNORE)

        fate = random.random(ids.shape)
        masked = chosen & (fate < self.mask_replace_prob)
        replaced = chosen & ~masked & (fate < self.mask_replace_prob + self.random_replace_prob)
        ids[masked] = self.tokenizer.mask_token_id
        pinyin[masked] = 0
        drawn = random.choice(np.flatnonzero(is_ordinary), replaced.sum())
        ids[replaced] = drawn
        bounds, readings = characters.readings(tokenizer._tables)
        pinyin[replaced] = readings[random.integers(bounds[drawn], bounds[drawn + 1])]
        for name, output in outputs_of(tokenizer).items():
            if name != "pinyin_ids" and name in batch:  # A subclass's would give answers away too.
                batch[name][masked | replaced] = output.without_text(ids[masked | replaced])
        return batch

    def _choose(self, tokens: Array, eligible: Array, random: np.random.Generator) -> Array:
        if not (eligible.any() and self.mlm_probability):
            return np.zeros(len(tokens), bool)
        if random.random() < self.whole_word_probability:
            shown = np.where(eligible, tokens, np.array(None)).tolist()
            units = np.array(word_numbers(shown, self._segmenter()))
        else:
            units = eligible.cumsum() - 1
        total = units.max() + 1
        # Rounding at random keeps the share right in short rows too.
        count = max(1, int(total * self.mlm_probability + random.random()))
        chosen: Array = (random.permutation(total) < count)[units] & eligible
        return chosen

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_streams": vars(self._streams)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of 0.1.0 and 0.2.0 hold `Streams` itself, and a table of the vocabulary.
        super().__setstate__({key: state[key] for key in state if key != "_vocabulary"})
        if isinstance(state["_streams"], dict):
            self._streams = Streams(None)
            vars(self._streams).update(state["_streams"])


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
