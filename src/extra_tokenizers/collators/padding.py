"""A padding collator for any tokenizer and any field."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Self

from transformers import BatchEncoding, BatchFeature, DataCollatorWithPadding

from extra_tokenizers.collators import arrays, from_dataset, names, sampling
from extra_tokenizers.collators.columns import Table
from extra_tokenizers.collators.infer import (
    InferredField,
    cannot_tell,
    declaration,
    infer,
    offer_concat,
)
from extra_tokenizers.collators.pad import pad
from extra_tokenizers.collators.tensors import convert
from extra_tokenizers.collators.widths import Widths
from extra_tokenizers.fields import Field

_OR_SETTLE = "or build the collator with from_dataset."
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
        sample = sampling.sample(dataset)
        if not sample.rows:
            raise ValueError("The dataset is empty, so it cannot tell what its fields are.")
        table = collator._table(sample.rows)
        collator.fields = from_dataset.settle(table, sample, collator._widths)
        collator._ignore_missing(table, collator.fields)
        return collator

    def __call__(self, features: Sequence[Mapping[str, Any]]) -> Any:
        table = self._table(features)
        batch = self._finish(self._pad(table))
        kind = self.return_tensors or (None if table.is_text else "np")  # As the parent does.
        tensors = convert(batch, kind, table.fields)
        return BatchEncoding(tensors) if table.is_text else BatchFeature(tensors)

    def _table(self, rows: Any) -> Table:
        return Table(rows, self.tokenizer, (self.fields, self.pad_values, self.per_token))

    def _widths(self, table: Table) -> Widths:
        widths = Widths(table, self, self._warn)
        if "attention_mask" not in table.columns and "attention_mask" not in widths.done:
            table.add_attention_mask()
        return widths

    def _pad(self, table: Table) -> dict[str, Any]:
        """Every field as an array, as a nested batch, or as the list that it was."""
        widths = self._widths(table)
        inferred = {
            name: infer(column, table, widths.static)
            for name, column in table.columns.items()
            if name not in widths.done and name not in table.nested
        }
        widths.fields = {name: each.field for name, each in inferred.items()}
        batch: dict[str, Any] = {name: table.given.get(name) for name in table.columns}
        for name, each in inferred.items():
            try:
                if each.field:
                    batch[name] = pad(table.columns[name], each.field, widths)
                    self._review(name, each, widths)
            except ValueError:
                # Such as `[(1, 2, "LOC")]`: only its first entry was looked at.
                known = name in table.declared_names() or names.kind(name) not in (None, "labels")
                if known or "O" not in arrays.kinds(batch[name]):
                    raise
        self._warn_of_absent(table)
        nested = {name: BatchEncoding(self._pad(table.inside(name))) for name in table.nested}
        return batch | nested | widths.done

    def _finish(self, batch: dict[str, Any]) -> dict[str, Any]:
        """The last step on the padded NumPy arrays."""
        for alias in filter(batch.__contains__, names.LABEL_ALIASES):
            if "labels" in batch:
                self._warn(
                    "two labels",
                    f"The rows have {alias!r} and other labels too. {alias!r} becomes 'labels', "
                    "and the others are lost. Remove or rename one of the columns.",
                )
            batch["labels"] = batch.pop(alias)
        return batch

    # Warnings, each given once. A nested field is named by its path.

    @cached_property
    def _warned(self) -> set[str]:
        return set()

    @cached_property
    def _earlier(self) -> dict[tuple[str, ...], Field]:
        """What the lengths have shown each field to be."""
        return {}

    def _warn(self, topic: str, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            warnings.warn(message, stacklevel=2)

    def _review(self, name: str, inferred: InferredField, widths: Widths) -> None:
        """Warn of a guess that matters."""
        table, (field, by_lengths, other) = widths.table, inferred
        path, main = (*table.path, name), table.main
        topic = ".".join(path)
        if message := offer_concat(table.columns[name], table):
            self._warn(topic, message)
        if not (by_lengths and field):
            return
        if other and not (widths.pads and (not main or main.lengths.min() < widths.of(main))):
            return  # Both would give the same batch.
        if (earlier := self._earlier.get(path)) and earlier.axes != field.axes:
            self._warn(
                topic,
                f"{topic!r} is read as {field!r} in this batch, but as {earlier!r} in an earlier "
                "one. If it has an entry for each token, some row is misaligned. Declare it with "
                f"{declaration(path, earlier)} or {declaration(path, field)}, {_OR_SETTLE}",
            )
        elif other is None:
            self._earlier[path] = field
        elif earlier is None:
            self._warn(topic, f"{cannot_tell(path, field, other)}, {_OR_SETTLE}")

    def _warn_of_absent(self, table: Table) -> None:
        """Warn of what is declared, by the user or by the tokenizer, and is not in the rows."""
        present, declared = {*table.given, *table.columns}, table.declared_names()
        if "labels" in declared:  # It and its aliases count as one.
            present |= {*(names.LABELS if present & {*names.LABELS} else names.LABEL_ALIASES)}
        for name in sorted(declared - present):
            self._warn(
                f"absent {(*table.path, name)}",
                f"{'.'.join((*table.path, name))!r} is named in fields, pad_values or per_token, "
                f"but the rows have only {list(table.given)}. Check its spelling, and that Trainer "
                "has not dropped it.",
            )
        for name in getattr(type(table.tokenizer), "_extra_fields", ()) if table.ids else ():
            if name in table.tokenizer.model_input_names and name not in map(names.kind, present):
                self._warn(
                    f"no {name}",
                    f"{type(table.tokenizer).__name__} gives {name!r}, but the rows have only "
                    f"{list(table.given)}. Trainer drops a column that the model's forward does "
                    "not name: check that the model is one that uses it.",
                )

    def _ignore_missing(self, table: Table, fields: Mapping[str, Any]) -> None:
        """`Trainer` may drop a settled column before it reaches the collator. That is no slip."""
        for name in fields.keys() & table.columns:
            self._warned.add(f"absent {(*table.path, name)}")
            if name in table.nested:
                self._ignore_missing(table.inside(name), fields[name])

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if guesses := vars(self).pop("_guesses", None):  # A pickle of 0.2.0.
            vars(self).update(vars(guesses))


def _check_declarations(fields: Mapping[str, Any]) -> None:
    for name, field in fields.items():
        if isinstance(field, Mapping):
            _check_declarations(field)
        elif not isinstance(field, Field):
            raise TypeError(
                f"fields[{name!r}] must be a Field, or a mapping for a nested encoding, but is "
                f"{field!r}."
            )
