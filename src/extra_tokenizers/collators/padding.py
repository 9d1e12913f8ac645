"""A padding collator for any tokenizer and any field."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Self

from transformers import BatchEncoding, BatchFeature, DataCollatorWithPadding
from transformers.utils.generic import PaddingStrategy

from extra_tokenizers.collators import arrays, names, sampling
from extra_tokenizers.collators.guesses import Guesses
from extra_tokenizers.collators.pipeline import Pipeline
from extra_tokenizers.collators.resolver import Declarations
from extra_tokenizers.collators.rows import Columns, read_columns
from extra_tokenizers.collators.rules import Rules, part_that_pads
from extra_tokenizers.fields import Field

_STRATEGIES: dict[Any, Any] = {True: "longest", False: "do_not_pad"}
_EXAMPLES = {
    "fields": "{'tags': Field('input_ids')}",
    "pad_values": "{'weights': 1}",
    "per_token": "{'tags': True}",
}


@dataclass
class DataCollatorWithExtraFields(DataCollatorWithPadding):
    """`DataCollatorWithPadding` that also pads labels, `pinyin_ids` and any other field.

    A field is padded as `fields` declares, or else as its name says, or else as its lengths
    suggest: in step with `input_ids` if it is as long in every row, and otherwise to its own
    longest. A guess that matters gives a warning. Numbers are stacked, and other objects are
    passed on as lists.

    Args:
        tokenizer: A tokenizer, a feature extractor or a processor.
        return_tensors: `"pt"`, `"np"`, `"tf"`, or None for lists.
        fields: A `Field` by name, or for a nested encoding a mapping of them.
        pad_values: Short for a `Field`'s fill, such as `{"weights": 1.0}`.
        per_token: Short for `Field("input_ids")` or `Field(None)`, such as `{"labels": False}`.
    """

    _: KW_ONLY
    pad_values: Mapping[str, Any] | None = None
    per_token: Mapping[str, bool] | None = None
    fields: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.return_tensors not in ("pt", "np", "tf", None):
            raise ValueError(
                f"return_tensors must be 'pt', 'np', 'tf' or None, not {self.return_tensors!r}."
            )
        for option, example in _EXAMPLES.items():
            if not isinstance(getattr(self, option), Mapping | None):
                raise TypeError(f"{option} must be a mapping by field name, such as {example}.")
        _check_declarations(self.fields or {})

    @classmethod
    def from_dataset(cls, tokenizer: Any, dataset: Any, **options: Any) -> Self:
        """A collator whose undeclared fields are settled once, so that no batch is guessed at.

        Its `fields` shows the outcome, and can be pasted back. It warns of a field that the data
        cannot tell.

        Args:
            dataset: A `Dataset`, a list of rows, or a stream, of which 10,000 rows are read.
            **options: The collator's own.
        """
        collator = cls(tokenizer, **options)
        rows, complete = sampling.sample(dataset)
        if not rows:
            raise ValueError("The dataset is empty, so it cannot tell what its fields are.")
        collator.fields = collator._pipeline(rows).settle(complete)
        return collator

    def __call__(self, features: Sequence[Mapping[str, Any]]) -> Any:
        pipeline = self._pipeline(features)
        batch, rules = self._finish(pipeline.pad()), pipeline.rules
        kind = self.return_tensors or (None if rules.is_text else "np")  # As the parent does.
        tensors = {name: arrays.convert(name, value, kind) for name, value in batch.items()}
        return BatchEncoding(tensors) if rules.is_text else BatchFeature(tensors)

    def _finish(self, batch: dict[str, Any]) -> dict[str, Any]:
        """The last step on the padded NumPy arrays."""
        for alias in names.LABEL_ALIASES:
            if alias in batch:
                batch["labels"] = batch.pop(alias)
        return batch

    def _pipeline(self, features: Any) -> Pipeline:
        declared = Declarations.of(self.fields, self.pad_values, self.per_token)
        return Pipeline(read_columns(features), declared, self._rules, self._guesses)

    def _rules(self, columns: Columns) -> Rules:
        return Rules(
            part_that_pads(self.tokenizer, columns),
            PaddingStrategy(_STRATEGIES.get(self.padding, self.padding)),
            self.max_length,
            self.pad_to_multiple_of,
            self._guesses.warn,
        )

    @cached_property
    def _guesses(self) -> Guesses:
        return Guesses()


def _check_declarations(fields: Mapping[str, Any]) -> None:
    for name, field in fields.items():
        if isinstance(field, Mapping):
            _check_declarations(field)
        elif not isinstance(field, Field):
            raise TypeError(
                f"fields[{name!r}] must be a Field, or a mapping for a nested encoding, but is "
                f"{field!r}."
            )
