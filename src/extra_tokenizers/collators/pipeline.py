"""One level of a batch, nested or not: resolve each name to a `Field`, then pad or settle."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from transformers import BatchEncoding

from extra_tokenizers.collators import names, settling
from extra_tokenizers.collators.guesses import Guesses, cannot_tell
from extra_tokenizers.collators.layout import Layout
from extra_tokenizers.collators.padder import Padder
from extra_tokenizers.collators.resolver import Declarations, Resolver
from extra_tokenizers.collators.rows import Columns, read_columns, tidy
from extra_tokenizers.collators.rules import Rules


class Pipeline:
    """`path` names the keys that lead to these columns, if they are a nested encoding."""

    def __init__(
        self,
        given: Columns,
        declared: Declarations,
        make_rules: Callable[[Columns], Rules],
        guesses: Guesses,
        path: tuple[str, ...] = (),
    ) -> None:
        self._given, self._declared, self._path = given, declared, path
        self._make_rules, self._guesses = make_rules, guesses
        self.rules, self._columns = make_rules(given), tidy(given)
        self._resolver = resolver = Resolver(self._columns, self.rules, declared)
        self._nested = [*filter(resolver.is_nested, self._columns)]
        if not (resolver.ids or self._nested or declared.fields.keys() & given):
            raise ValueError(
                f"The rows have no {self.rules.main!r}, only {list(given)}. Tokenize the dataset "
                "first."
            )
        self._done = self.rules.padded_by_owner(self._columns, resolver.main, declared.names())
        self._add_attention_mask()
        for name in declared.absent_from({*given, *self._columns}):
            guesses.report_absent((*path, name), given)

    def pad(self) -> dict[str, Any]:
        """Every field as an array, as a nested batch, or as the list that it was."""
        resolver, skipped = self._resolver, {*self._done, *self._nested}
        readings = {name: resolver.read(name) for name in self._columns if name not in skipped}
        fields = {name: reading.field for name, reading in readings.items()}
        padder = Padder(self._columns, fields, resolver.ids, self._done, self.rules)

        batch: dict[str, Any] = {name: self._given.get(name) for name in self._columns}
        batch |= {name: padder.pad(name, field) for name, field in fields.items() if field}
        batch |= {name: BatchEncoding(self._inner(name).pad()) for name in self._nested}
        for name, reading in readings.items():
            if reading.by_lengths:
                main = resolver.main
                is_padded = not main or bool((main.lengths < padder.width(main)).any())
                self._guesses.review((*self._path, name), reading, self.rules.pads and is_padded)
        return batch | self._done

    def settle(self, complete: bool) -> dict[str, Any]:
        """The declarations, with one added for every field that its name does not settle."""
        resolver, columns = self._resolver, self._columns
        leaders = [ids for ids in resolver.ids.values() if ids.choices is None]
        leaders.sort(key=lambda ids: ids is not resolver.main)
        leaders += [Layout.of(name, columns[name]) for name in self._done if name in columns]

        absent_aliases = {*names.LABEL_ALIASES} - columns.keys()
        fields = {n: f for n, f in self._declared.fields.items() if n not in absent_aliases}
        for name in columns:
            if name in self._nested:
                fields[name] = self._inner(name).settle(complete)
            elif name in self._done or resolver.by_declaration(name):
                continue
            elif (reading := settling.settle(name, resolver, leaders, complete)) and reading.field:
                fields[name] = reading.field
                if reading.other:
                    message = cannot_tell((*self._path, name), reading.field, reading.other)
                    warnings.warn(f"{message}.", stacklevel=3 + len(self._path))
        # `Trainer` may drop a column before it reaches the collator, and that is no slip.
        self._guesses.excuse((*self._path, name) for name in fields if name in columns)
        return fields

    def _inner(self, name: str) -> "Pipeline":
        for index, row in enumerate(rows := self._columns[name]):
            if not isinstance(row, Mapping):
                raise ValueError(
                    f"{name!r} is declared as a nested encoding, but in row {index} it is a "
                    f"{type(row).__name__}."
                )
        declared, path = Declarations.of(self._declared.fields.get(name)), (*self._path, name)
        return Pipeline(read_columns(rows), declared, self._make_rules, self._guesses, path)

    def _add_attention_mask(self) -> None:
        """Give rows that came without a mask one of ones, as the parent does."""
        main, name = self._resolver.main, "attention_mask"
        wanted = self.rules.is_text and name in self.rules.tokenizer.model_input_names
        if main and wanted and name not in self._columns and name not in self._done:
            ones = iter([np.ones(length, np.int64) for length in main.lengths])
            if main.choices is None:
                self._columns[name] = [*ones]
            else:
                self._columns[name] = [[next(ones) for _ in range(n)] for n in main.choices]
