"""`Table`: the columns of a batch, and which of them are token ids."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
from transformers import PreTrainedTokenizerBase

from extra_tokenizers.base import outputs_of
from extra_tokenizers.collators import names
from extra_tokenizers.collators.columns import Column
from extra_tokenizers.collators.declarations import Declarations
from extra_tokenizers.encoding.prepared_output import PreparedOutput
from extra_tokenizers.fields import Field
from extra_tokenizers.utils.containers import as_columns


class Table:
    """The columns of a batch, or of an encoding nested in it, and what is declared of them.

    Args:
        tokenizer: A tokenizer, a feature extractor, or a processor that has either.
        path: The keys that lead to a nested encoding.
    """

    def __init__(
        self, rows: Any, tokenizer: Any, declared: Declarations, path: tuple[str, ...] = ()
    ) -> None:
        self.given = _read(rows)
        self.path = path
        self._given_tokenizer = tokenizer
        self.tokenizer = _part_that_pads(tokenizer, self.given)
        self.is_text = isinstance(self.tokenizer, PreTrainedTokenizerBase)
        self.declared = declared
        self.main_name: str = self.tokenizer.model_input_names[0]
        self.columns = {
            name: Column(name, values, output=self._output_named(name))
            for name, values in self.given.items()
            if not (names.is_label(name) and _is_unlabelled(name, values))
        }
        self.ids = self._find_ids()
        """The token ids by name. With choices, each is the inner column."""
        self.main = self.ids.get(self.main_name)
        self.nested = [*filter(self._is_encoding, self.columns)]
        if not (self.ids or self.nested or declared.fields.keys() & self.given):
            raise ValueError(
                f"The rows have no {self.main_name!r}, only {list(self.given)}. Tokenize the "
                "dataset first."
            )

    def inside(self, name: str) -> "Table":
        """Return the table of a nested encoding."""
        rows = self.columns[name].values
        for index, row in enumerate(rows):
            if not isinstance(row, Mapping):
                raise ValueError(
                    f"{name!r} is declared as a nested encoding, but in row {index} it is a "
                    f"{type(row).__name__}."
                )
        declared = Declarations.merge(self.declared.fields.get(name))
        return Table(rows, self._given_tokenizer, declared, (*self.path, name))

    def add_attention_mask(self) -> None:
        """Give rows that came without a mask one of ones, as the parent does."""
        main = self.main
        name = "attention_mask"
        if main and self.is_text and name in self.tokenizer.model_input_names:
            ones: Any = (np.ones(length, np.int64) for length in main.lengths)
            if main.outer:
                ones = [[next(ones) for _ in range(count)] for count in main.outer.lengths]
            self.columns[name] = Column(name, [*ones])

    def _output_named(self, name: str) -> PreparedOutput | None:
        """Find the extra output that a field is. A prefixed name needs ids with that prefix."""
        outputs = outputs_of(self.tokenizer)
        own = names.own_output(name, outputs)
        if own is None or not (own == name or names.leader(name, self.given, self.main_name, own)):
            return None
        return outputs[own]

    def leader_of(self, column: Column) -> Column | None:
        """Return the ids that a column's name pairs it with."""
        own = column.output.name if column.output else None
        return self.ids.get(names.leader(column.name, self.ids, self.main_name, own) or "")

    def _find_ids(self) -> dict[str, Column]:
        id_columns = [
            column
            for name, column in self.columns.items()
            if name == self.main_name
            or (names.kind(name) == "input_ids" and column.is_numeric and not column.output)
        ]
        if not id_columns:  # Then look for names such as TRL's `chosen_ids`.
            for name, column in self.columns.items():
                is_ids = (
                    name.endswith("_ids") and names.is_tokens(name) and not names.is_label(name)
                )
                if is_ids and column.is_numeric and not column.is_output:
                    id_columns.append(column)
        return {
            column.name: self._sequences_of(column)
            for column in id_columns
            if not self._has_ids_for_each_token(column)
        }

    def _has_ids_for_each_token(self, ids: Column) -> bool:
        """Return whether these ids are, say, each token's characters, and not several texts."""
        main = self.columns.get(self.main_name)
        if main is None or ids is main or main.is_nested or not ids.is_nested:
            return False
        declared = self.declared.fields.get(ids.name)
        if isinstance(declared, Field):
            return declared.axes[:1] == (self.main_name,)
        # Texts may be as many as the tokens by chance, but then hardly have one length as well.
        return ids.follows(main) and (main.varies or not ids.inner.varies)

    def _sequences_of(self, ids: Column) -> Column:
        if not ids.has_sequences:
            row = ids.lengths.argmin()
            raise ValueError(
                f"{ids.name!r} in row {row} must be a sequence, not {ids.values[row]!r}."
            )
        if not (ids.is_nested and (self.is_text or ids.name != self.main_name)):
            return ids
        declared = self.declared.fields.get(ids.name)
        if isinstance(declared, Field) and declared.axes == (None,):
            return ids  # One padded axis: each token is several ids, as in CharacterBERT.
        if not ids.inner.has_sequences:
            row = ids.inner.owners()[ids.inner.lengths.argmin()]
            raise ValueError(f"{ids.name!r} has choices of ids, but row {row} has single ids.")
        return ids.inner

    def _is_encoding(self, name: str) -> bool:
        """Return whether a field is a nested encoding. Beside plain ids, that must be declared."""
        if name in self.declared.fields:
            return isinstance(self.declared.fields[name], Mapping)
        return self.main is None and all(
            isinstance(row, Mapping) and any(names.kind(str(key)) == "input_ids" for key in row)
            for row in self.columns[name].values
        )


def _read(features: Any) -> dict[str, list[Any]]:
    """Return the rows' values by field, as given. Every row must have the same fields."""
    features = as_columns(features)
    if isinstance(features, Mapping):  # A slice of a dataset, or what a tokenizer returns.
        columns = {name: list(values) for name, values in features.items()}
        sizes = {name: len(values) for name, values in columns.items()}
        if len(set(sizes.values())) > 1:
            raise ValueError(f"The fields of the batch differ in their number of rows: {sizes}.")
    else:
        keys = dict.fromkeys(chain.from_iterable(features))
        for index, row in enumerate(features):
            if len(row) != len(keys):
                missing = ", ".join(repr(name) for name in keys if name not in row)
                raise ValueError(
                    f"{missing} is missing from row {index}, which has {len(row)} of the "
                    f"{len(keys)} fields in this batch of {len(features)} rows."
                )
        columns = {name: [row[name] for row in features] for name in keys}
    if not any(columns.values()):
        raise ValueError("The batch is empty: it has 0 rows, and needs at least 1.")
    return columns


def _is_unlabelled(name: str, labels: list[Any]) -> bool:
    """Return whether a label is None in every row. None in only some rows is refused."""
    absent = [label is None for label in labels]
    if any(absent) and not all(absent):
        raise ValueError(
            f"{name!r} is None in row {absent.index(True)}, but not in row "
            f"{absent.index(False)}. Label every row or none, or use -100 for no label."
        )
    return absent[0]


def _part_that_pads(given: Any, columns: Mapping[str, Any]) -> Any:
    """Choose a processor's feature extractor if it made the rows, and otherwise its tokenizer."""
    if isinstance(given, PreTrainedTokenizerBase):
        return given
    extractor = vars(given).get("feature_extractor")
    tokenizer = vars(given).get("tokenizer")
    if hasattr(extractor, "pad") and extractor.model_input_names[0] in columns:
        # A processor that pads does so by its feature extractor, whatever else the rows have.
        return extractor if hasattr(given, "pad") or "input_ids" not in columns else tokenizer
    return given if tokenizer is None else tokenizer
