"""A padding collator for any tokenizer and any field."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from numpy.typing import ArrayLike
from transformers import BatchEncoding, BatchFeature, DataCollatorWithPadding

from extra_tokenizers.collators import arrays, from_dataset, names, sampling
from extra_tokenizers.collators.columns import Column
from extra_tokenizers.collators.declarations import Declarations
from extra_tokenizers.collators.delegating import padded_by_tokenizer
from extra_tokenizers.collators.infer import infer
from extra_tokenizers.collators.pad_column import pad
from extra_tokenizers.collators.reporting import Reporter
from extra_tokenizers.collators.return_tensors import convert
from extra_tokenizers.collators.table import Table
from extra_tokenizers.collators.widths import Options, Widths
from extra_tokenizers.fields import Field
from extra_tokenizers.utils.aliases import Batchlike, Row
from extra_tokenizers.utils.ragged import Array

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase, ProcessorMixin, SequenceFeatureExtractor

Preprocessor: TypeAlias = "PreTrainedTokenizerBase | SequenceFeatureExtractor | ProcessorMixin"
Collated: TypeAlias = "BatchEncoding[Any] | BatchFeature"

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
    pad_values: Mapping[str, ArrayLike] | None = None
    per_token: Mapping[str, bool] | None = None
    fields: Mapping[str, Field | Mapping[str, Any]] | None = None

    def __post_init__(self) -> None:
        _check_tensor_type(self.return_tensors)
        for option, example in _EXAMPLES.items():
            if not isinstance(getattr(self, option), Mapping | None):
                raise TypeError(f"{option} must be a mapping by field name, such as {example}.")
        _check_declarations(self.fields or {})

    @classmethod
    def from_dataset(cls, tokenizer: Preprocessor, dataset: Iterable[Row], **options: Any) -> Self:
        """Make a collator that infers undeclared fields once from the data, not for each batch.

        Its `fields` shows the outcome, and can be pasted back. It warns of a field for which the
        data is ambiguous.

        Args:
            dataset: A `Dataset`, a list of rows, or a stream, of which 10,000 rows are read.
            **options: The collator's own.
        """
        collator = cls(tokenizer, **options)  # type: ignore[arg-type]
        sample = sampling.sample(dataset)
        if not sample.rows:
            raise ValueError("The dataset is empty, so its fields cannot be inferred.")
        table = collator._table(sample.rows)
        collator.fields = from_dataset.declare(table, sample, collator._prepare)
        collator._reporter.allow_absent(table, collator.fields)
        return collator

    def __call__(self, features: Batchlike) -> Collated:  # type: ignore[override]
        return self._collate(features, self.return_tensors)

    def _collate(self, features: Batchlike, return_tensors: str | None) -> Collated:
        table = self._table(features)
        batch = self._finish(self._pad(table), table)
        kind = _check_tensor_type(return_tensors)
        if kind is None and not table.is_text:
            kind = "np"  # As the parent does for a feature extractor.
        tensors = convert(batch, kind, table.declared.fields)
        return BatchEncoding(tensors) if table.is_text else BatchFeature(tensors)

    def _table(self, rows: Batchlike) -> Table:
        return Table(
            rows, self.tokenizer, Declarations.merge(self.fields, self.pad_values, self.per_token)
        )

    @property
    def _reporter(self) -> Reporter:
        state = vars(self)  # Plain data, since it is pickled.
        return Reporter(state.setdefault("_warned", set()), state.setdefault("_earlier", {}))

    def _prepare(self, table: Table) -> tuple[Options, dict[str, Array]]:
        """Resolve the options, let the tokenizer pad its own fields, and add a missing mask."""
        options = Options(table, self, self._reporter)
        already_padded = padded_by_tokenizer(options)
        if "attention_mask" not in table.columns and "attention_mask" not in already_padded:
            table.add_attention_mask()
        return options, already_padded

    def _pad(self, table: Table) -> dict[str, Any]:
        """Return every field as an array, as a nested batch, or as the list that it was."""
        options, already_padded = self._prepare(table)
        reporter = options.reporter
        inferences = {
            name: infer(column, table, options.static)
            for name, column in table.columns.items()
            if name not in already_padded and name not in table.nested
        }
        fields = {name: inferred.field for name, inferred in inferences.items()}
        widths = Widths(options, fields, already_padded)
        batch: dict[str, Any] = {name: table.given.get(name) for name in table.columns}
        for name, inferred in inferences.items():
            if inferred.field:
                column = table.columns[name]
                batch[name] = pad(column, inferred.field, widths)
                other_differs = bool(inferred.other) and widths.adds_padding()
                reporter.check_guess(column, table, inferred, other_differs)
        reporter.check_absent(table)
        nested = {name: BatchEncoding(self._pad(table.inside(name))) for name in table.nested}
        return batch | nested | already_padded

    def _finish(self, batch: dict[str, Any], table: Table) -> dict[str, Any]:
        """Rename `label` and `label_ids` to `labels`, as the last step on the padded arrays."""
        present = [name for name in names.LABELS if name in table.columns]
        for first, second in pairwise(present):
            _check_same_labels(table.columns[first], table.columns[second])
        for alias in names.LABEL_ALIASES:
            if alias in batch:
                batch["labels"] = batch.pop(alias)
        return batch

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        guesses = vars(self).pop("_guesses", None)
        if guesses:  # A pickle of 0.2.0.
            vars(self).update(vars(guesses))


def _check_tensor_type(kind: str | None) -> str | None:
    if kind not in ("pt", "np", "tf", None):
        raise ValueError(f"return_tensors must be 'pt', 'np', 'tf' or None, not {kind!r}.")
    return kind


def _check_same_labels(first: Column, second: Column) -> None:
    for row, values in enumerate(zip(first.values, second.values, strict=True)):
        if not arrays.are_equal(*values):
            raise ValueError(
                f"{first.name!r} and {second.name!r} differ in row {row}, but both would become "
                "the batch's 'labels'. Remove or rename one of the columns."
            )


def _check_declarations(fields: Mapping[str, Any]) -> None:
    for name, field in fields.items():
        if isinstance(field, Mapping):
            _check_declarations(field)
        elif not isinstance(field, Field):
            raise TypeError(
                f"fields[{name!r}] must be a Field, or a mapping for a nested encoding, but is "
                f"{field!r}."
            )
