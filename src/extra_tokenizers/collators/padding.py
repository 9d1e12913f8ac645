"""A padding collator for any tokenizer and any field."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from transformers import BatchEncoding, DataCollatorWithPadding, PreTrainedTokenizerBase
from transformers.tokenization_utils_base import LARGE_INTEGER
from transformers.utils.generic import PaddingStrategy, to_py_obj

from extra_tokenizers.base import ExtraTokenizer
from extra_tokenizers.collators import arrays, fields
from extra_tokenizers.collators.padder import Padder
from extra_tokenizers.inputs import as_columns
from extra_tokenizers.ragged import Array, as_rows, lengths_of


@dataclass
class DataCollatorWithExtraFields(DataCollatorWithPadding):
    """`DataCollatorWithPadding` that also pads labels, `pinyin_ids` and any other field.

    A field with one entry per token is padded in step with `input_ids`. Any other sequence is
    padded to its own longest, numbers are stacked, and other objects are passed on as lists.

    The lengths cannot tell which a field is when all rows, and the field in each, are equally
    long. It then counts as per-token, unless it is called `label` or is a label made of single
    floats or booleans, as multi-label and regression targets are.

    Args:
        return_tensors: `"pt"`, `"np"`, `"tf"`, or None for lists.
        pad_values: Fills by field name, such as `{"weights": 1.0}`.
        per_token: Declares fields per-token or not, such as `{"labels": False}`.
    """

    _: KW_ONLY
    pad_values: Mapping[str, Any] | None = None
    per_token: Mapping[str, bool] | None = None
    _warned: bool = field(default=False, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.return_tensors not in ("pt", "np", "tf", None):
            raise ValueError(
                f"return_tensors must be 'pt', 'np', 'tf' or None, not {self.return_tensors!r}."
            )
        for option, example in (("pad_values", "{'weights': 1}"), ("per_token", "{'tags': True}")):
            if not isinstance(getattr(self, option), Mapping | None):
                raise TypeError(f"{option} must be a mapping by field name, such as {example}.")

    def __call__(self, features: Sequence[Mapping[str, Any]]) -> Any:
        batch = self._finish(self._pad(features))
        tensors = {name: arrays.convert(name, batch[name], self.return_tensors) for name in batch}
        return BatchEncoding(tensors)

    def _finish(self, batch: dict[str, Any]) -> dict[str, Any]:
        """The last step on the padded NumPy arrays."""
        for alias in fields.LABEL_ALIASES:
            if alias in batch:
                batch["labels"] = batch.pop(alias)
        return batch

    def _pad(self, features: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        main = self.tokenizer.model_input_names[0]
        columns = _columns(features, main)
        padder = Padder(self.tokenizer, columns, self.pad_values or {}, self.per_token or {})
        width = self._width(main, padder.main.lengths)
        done = self._padded_by_tokenizer(padder, width)
        batch = {
            name: done[name] if name in done else padder.field(name, width) for name in columns
        }
        batch |= done
        if "attention_mask" in self.tokenizer.model_input_names and "attention_mask" not in batch:
            batch["attention_mask"] = padder.attention_mask(width)
        return batch

    def _strategy(self) -> PaddingStrategy:
        if isinstance(self.padding, bool):
            return PaddingStrategy.LONGEST if self.padding else PaddingStrategy.DO_NOT_PAD
        return PaddingStrategy(self.padding)

    def _width(self, main: str, lengths: Array) -> int | None:
        """What the main ids are padded to, or None if they are not."""
        strategy, limit = self._strategy(), self.max_length
        if strategy == PaddingStrategy.MAX_LENGTH and limit is None:
            limit = self.tokenizer.model_max_length
            if limit > LARGE_INTEGER:
                return None
        if strategy == PaddingStrategy.DO_NOT_PAD:
            return None
        if (pad_id := self.tokenizer.pad_token_id) is None or pad_id < 0:
            raise ValueError(
                "The tokenizer has no padding token. Set one, for example with "
                "`tokenizer.pad_token = tokenizer.eos_token`."
            )
        longest, multiple = int(lengths.max()), self.pad_to_multiple_of or 1
        if limit is not None and longest > limit and not self._warned:
            self._warned = True
            warnings.warn(
                f"A row of {main!r} has {longest} tokens, more than max_length={limit}. Nothing "
                "is cut, so such batches are wider. To cut, tokenize with truncation=True.",
                stacklevel=4,
            )
        if limit is not None and strategy == PaddingStrategy.MAX_LENGTH:
            if lengths.min() == longest > _round_up(limit, multiple):
                return longest  # The parent succeeds on these, and leaves them as they are.
            longest = max(longest, limit)
        return _round_up(longest, multiple)

    def _padded_by_tokenizer(self, padder: Padder, width: int | None) -> dict[str, Any]:
        """The fields that a tokenizer pads by rules of its own, as LUKE's and TAPAS's do."""
        tokenizer = self.tokenizer
        stock = type(tokenizer)._pad is PreTrainedTokenizerBase._pad
        if stock or isinstance(tokenizer, ExtraTokenizer) or width is None or padder.main.choices:
            return {}
        declared = {*padder.pad_values, *padder.per_token}
        given = {
            name: to_py_obj(rows)
            for name, rows in padder.numeric_sequences().items()
            if name not in declared or name == padder.main.name
        }
        strategy, multiple = self._strategy(), self.pad_to_multiple_of
        padded = tokenizer.pad(
            dict(given),
            padding=strategy,
            max_length=width if strategy == PaddingStrategy.MAX_LENGTH else None,
            pad_to_multiple_of=multiple if multiple and width % multiple == 0 else None,
        )
        return {
            name: as_rows(arrays.concatenate(rows, 0), lengths_of(rows))
            for name, rows in padded.items()
            if name not in declared and [*map(len, rows)] != [*map(len, given.get(name, ()))]
        }


def _round_up(length: int, multiple: int) -> int:
    return -(-length // multiple) * multiple


def _columns(features: Sequence[Mapping[str, Any]], main: str) -> dict[str, list[Any]]:
    """The rows' values by field. Every row must have the same fields."""
    features = as_columns(features)
    if isinstance(features, Mapping):  # A slice of a dataset, or what a tokenizer returns.
        columns = {name: list(values) for name, values in features.items()}
        sizes = {name: len(values) for name, values in columns.items()}
        if len(set(sizes.values())) > 1:
            raise ValueError(f"The fields of the batch differ in their number of rows: {sizes}.")
    else:
        names = dict.fromkeys(name for row in features for name in row)
        for index, row in enumerate(features):
            if len(row) != len(names):
                missing = ", ".join(repr(name) for name in names if name not in row)
                raise ValueError(
                    f"{missing} is missing from row {index}, which has {len(row)} of the "
                    f"{len(names)} fields in this batch of {len(features)} rows."
                )
        columns = {name: [row[name] for row in features] for name in names}
    if len(features) == 0 or columns.get(main) == []:
        raise ValueError(f"The batch is empty: it has 0 rows, and needs at least 1 with {main!r}.")
    if main not in columns:
        raise ValueError(
            f"The rows have no {main!r}, only {list(columns)}. Tokenize the dataset first."
        )
    return columns
