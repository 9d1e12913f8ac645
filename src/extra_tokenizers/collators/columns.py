"""`Column`: one field's values through a batch, and the `Table` of a batch's columns."""

from collections.abc import Mapping
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from transformers import PreTrainedTokenizerBase

from extra_tokenizers.base import outputs_of
from extra_tokenizers.collators import arrays, names
from extra_tokenizers.collators.declarations import Declarations
from extra_tokenizers.encoding.token_output import TokenOutput
from extra_tokenizers.fields import Field
from extra_tokenizers.utils import packing
from extra_tokenizers.utils.containers import as_columns, from_tensor
from extra_tokenizers.utils.ragged import Array, lengths_of


class Column:
    """A field's value in each row. `inner` is the column of those values' own items, and so on.

    >>> column = Column("input_ids", [[[5], [5, 6]], [[7, 8, 9]]])
    >>> column.lengths, column.inner.lengths, column.inner.owners()
    (array([2, 1]), array([1, 2, 3]), array([0, 0, 1]))
    """

    def __init__(
        self,
        name: str,
        values: list[Any],
        outer: "Column | None" = None,
        output: TokenOutput | None = None,
    ) -> None:
        self.name = name
        self.output = output
        """The tokenizer's extra output that this field is, if it is one."""
        self.outer = outer
        self.depth: int = outer.depth + 1 if outer else 0
        is_plain = {list, int, bytes, str}.issuperset(map(type, values))
        self.values = values if is_plain else [*map(from_tensor, values)]
        self.is_packed = not output and bool(values) and packing.is_packed(self.values[0])
        """Whether these are rows that another tokenizer has packed."""
        if output or self.is_packed:
            self.values = packing.unpack_all(name, self.values)
        self.has_sequences = arrays.are_sequences(self.values)

    @cached_property
    def lengths(self) -> Array:
        """The length of each value, or -1 for one that is no sequence."""
        if self.has_sequences:
            return lengths_of(self.values)
        return np.array([len(value) if arrays.is_sequence(value) else -1 for value in self.values])

    @cached_property
    def inner(self) -> "Column":
        return Column(self.name, [*chain.from_iterable(self.values)], self, self.output)

    def owners(self, depth: int = 0) -> Array:
        """For each value, the index of the value at `depth` that it lies in. At 0, its row."""
        if self.outer is None or self.depth == depth:
            return np.arange(len(self.values))
        return self.outer.owners(depth).repeat(self.outer.lengths)

    def lengths_in(self, leader: "Column") -> Array:
        """For each value, the length of the leader's value that it lies in, or beside."""
        if self.depth == leader.depth:
            return leader.lengths
        return leader.lengths[self.owners(leader.depth)]

    @property
    def is_numeric(self) -> bool:
        """Whether the values are sequences, and the first thing in them is a number."""
        return self.has_sequences and arrays.starts_with_number(self.values)

    @cached_property
    def integers(self) -> Array | None:
        """The values' entries end to end, if they are lists of plain integers, as most are."""
        are_lists = {list}.issuperset(map(type, self.values)) and any(self.values)
        return arrays.plain_integers([*filter(None, self.values)]) if are_lists else None

    @cached_property
    def kinds(self) -> set[str]:
        """The kinds of thing in the values at any depth, by the letters of `arrays.kinds`."""
        if self.integers is not None:
            return {"i"}
        return arrays.kinds(self.values)

    @cached_property
    def numbers(self) -> Array:
        """Every number in the values, at any depth."""
        if self.integers is not None:
            return self.integers.ravel()
        return np.concatenate([np.zeros(0), *map(arrays.all_numbers, self.values)])

    @property
    def entry_shape(self) -> tuple[int, ...] | None:
        """The shape of one token's entry, where that is known."""
        if self.output:
            return self.output.shape
        return (2,) if names.kind(self.name) == "offset_mapping" else None

    @property
    def is_output(self) -> bool:
        """Whether a tokenizer has made this field."""
        return bool(self.output or names.is_output(self.name) or self.has_packed_rows)

    @cached_property
    def has_packed_rows(self) -> bool:
        """Whether another tokenizer has packed the rows, or the choices in them."""
        first = self.values[0] if self.has_sequences and self.values else []
        return self.is_packed or any(map(packing.is_packed, first[:1]))

    @property
    def ndim(self) -> int:
        """How many axes a value has, by the first of them that is not empty."""
        count = 0
        items = self.values
        while items and arrays.is_sequence(from_tensor(items[0])):
            count += 1
            items = [*next(filter(len, items), ())[:1]]
        return count

    @property
    def is_nested(self) -> bool:
        """Whether the values are sequences, and the first of their items is one too."""
        items = chain.from_iterable(self.values) if self.has_sequences else iter(())
        return arrays.is_sequence(from_tensor(next(items, None)))

    @property
    def varies(self) -> bool:
        return len(set(self.lengths.tolist())) > 1

    def follows(self, ids: "Column", size: int = 1) -> bool:
        """Whether there are `size` entries for each of the ids, choice by choice.

        >>> Column("weights", [[0.5], [0.5, 0.5]]).follows(Column("input_ids", [[5], [5, 6]]))
        True
        """
        beside = self._beside(ids)
        return beside is not None and beside.lengths.data == (ids.lengths * size).data

    def follows_inside(self, ids: "Column") -> bool:
        """Whether the second axis has the lengths of the ids.

        >>> Column("position_ids", [[[0, 1]] * 3]).follows_inside(Column("input_ids", [[5, 6]]))
        True
        """
        beside = self._beside(ids)
        if beside is None or not beside.is_nested:
            return False
        return np.array_equal(beside.inner.lengths, ids.lengths.repeat(beside.lengths))

    def has_grids_of(self, ids: "Column") -> bool:
        """Whether each value is several L×L grids, where L is the number of ids.

        >>> Column("labels", [[[[0, 1], [0, 0]]] * 3]).has_grids_of(Column("input_ids", [[5, 6]]))
        True
        """
        if ids.outer or not (self.has_sequences and self.ndim == 3 and self.follows_inside(ids)):
            return False
        grid_rows = self.inner.inner
        return np.array_equal(grid_rows.lengths, grid_rows.lengths_in(ids))

    def _beside(self, ids: "Column") -> "Column | None":
        """This field at the depth of the ids. None if it has other choices than they have."""
        if ids.outer is None:
            return self
        return self.inner if np.array_equal(self.lengths, ids.outer.lengths) else None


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
        """The table of a nested encoding."""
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

    def _output_named(self, name: str) -> TokenOutput | None:
        """With a prefix or a suffix, a name stands for an output only beside ids that have it."""
        outputs = outputs_of(self.tokenizer)
        own = names.own_output(name, outputs)
        if own is None or not (own == name or names.leader(name, self.given, self.main_name, own)):
            return None
        return outputs[own]

    def leader_of(self, column: Column) -> Column | None:
        """The ids that a column's name pairs it with."""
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
        """Whether these are, say, the ids of each token's characters, and not of several texts."""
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
        """Whether a field is a nested encoding. In rows with plain ids, that must be declared."""
        if name in self.declared.fields:
            return isinstance(self.declared.fields[name], Mapping)
        return self.main is None and all(
            isinstance(row, Mapping) and any(names.kind(str(key)) == "input_ids" for key in row)
            for row in self.columns[name].values
        )


def _read(features: Any) -> dict[str, list[Any]]:
    """The rows' values by field, as given. Every row must have the same fields."""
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
    """Whether a label is None in every row. Raises ValueError if it is in only some."""
    absent = [label is None for label in labels]
    if any(absent) and not all(absent):
        raise ValueError(
            f"{name!r} is None in row {absent.index(True)}, but not in row "
            f"{absent.index(False)}. Label every row or none, or use -100 for no label."
        )
    return absent[0]


def _part_that_pads(given: Any, columns: Mapping[str, Any]) -> Any:
    """A processor's feature extractor if the rows are its own, or else its tokenizer."""
    if isinstance(given, PreTrainedTokenizerBase):
        return given
    extractor = vars(given).get("feature_extractor")
    tokenizer = vars(given).get("tokenizer")
    if hasattr(extractor, "pad") and extractor.model_input_names[0] in columns:
        # A processor that pads does so by its feature extractor, whatever else the rows have.
        return extractor if hasattr(given, "pad") or "input_ids" not in columns else tokenizer
    return given if tokenizer is None else tokenizer
