"""How long each field is after padding, by the collator's options and the tokenizer's own rules."""

from collections.abc import Callable
from typing import Any

from transformers.tokenization_utils_base import LARGE_INTEGER
from transformers.utils.generic import PaddingStrategy, to_py_obj

from extra_tokenizers import compat
from extra_tokenizers.collators import arrays, names
from extra_tokenizers.collators.columns import Column, Table
from extra_tokenizers.collators.infer import is_tokens
from extra_tokenizers.fields import Field
from extra_tokenizers.ragged import Array, as_rows, lengths_of, round_up

_STRATEGIES: dict[Any, Any] = {True: "longest", False: "do_not_pad"}


class Widths:
    """The widths of one table's fields. `warn` takes a topic and a message."""

    def __init__(self, table: Table, collator: Any, warn: Callable[[str, str], None]) -> None:
        self.table, self._warn = table, warn
        self._strategy = PaddingStrategy(_STRATEGIES.get(collator.padding, collator.padding))
        self._max_length, self._multiple = collator.max_length, collator.pad_to_multiple_of
        self.static = table.is_text and self._strategy == PaddingStrategy.MAX_LENGTH
        """Whether every sequence of tokens gets the same length in every batch."""
        if self.static and self._max_length is None:
            self._max_length = table.tokenizer.model_max_length
            if self._max_length > LARGE_INTEGER:
                self._strategy, self.static = PaddingStrategy.DO_NOT_PAD, False
        self.pads = self._strategy != PaddingStrategy.DO_NOT_PAD
        self.fields: dict[str, Field | None] = {}
        self._known: dict[str, int] = {}
        self.done = self._padded_by_tokenizer()
        """The fields that the tokenizer, or the feature extractor, has padded itself."""

    def of(self, column: Column) -> int:
        """The width of a field that follows no other."""
        if (name := column.name) not in self._known:
            if name in self.done and self.done[name].ndim > 1:
                self._known[name] = self.done[name].shape[1]
            elif self._goes_by_options(column):
                self._known[name] = self._by_options(column)
            else:
                self._known[name] = column.lengths.max(initial=0)
        return self._known[name]

    def _goes_by_options(self, column: Column) -> bool:
        """`padding`, `max_length` and the multiple are for the main ids, or else for all ids."""
        field, table = self.fields.get(column.name), self.table
        if not self.pads or (field and not field.axes):
            return False
        if column.name in table.ids:
            return self.static or table.main is None or column is table.main
        return self.static and field is not None and field.axes == (None,) and is_tokens(column)

    def _by_options(self, ids: Column) -> int:
        table = self.table
        if table.is_text and ((pad_id := table.tokenizer.pad_token_id) is None or pad_id < 0):
            raise ValueError(
                "The tokenizer has no padding token. Set one, for example with "
                "`tokenizer.pad_token = tokenizer.eos_token`."
            )
        longest, limit = max(ids.lengths.data, default=0), self._max_length
        if limit is not None and longest > limit:
            self._warn(
                "max_length",
                f"A row of {ids.name!r} has {longest} tokens, more than max_length={limit}. "
                "Nothing is cut, so such batches are wider. To cut, tokenize with truncation=True.",
            )
        if limit is not None and self._strategy == PaddingStrategy.MAX_LENGTH:
            if ids.lengths.min() == longest > round_up(limit, self._multiple):
                return longest  # The parent succeeds on these, and leaves them as they are.
            longest = max(longest, limit)
        return round_up(longest, self._multiple)

    def _padded_by_tokenizer(self) -> dict[str, Array]:
        """What a feature extractor pads, or a tokenizer with rules of its own, such as LUKE's."""
        table, multiple = self.table, self._multiple
        if (main := table.main) is None:
            return {}
        if not table.is_text:
            own = {
                n: c.values for n, c in table.columns.items() if n in (main.name, "attention_mask")
            }
            return dict(self._pad(own, self._max_length, multiple, return_tensors="np"))
        if main.outer or not (self.pads and compat.pads_by_own_rules(table.tokenizer)):
            return {}
        declared = table.declared_names()
        given = {
            name: to_py_obj(column.values)
            for name, column in table.columns.items()
            if name == main.name or name not in (*declared, *names.NEVER_PER_TOKEN)
            if column.is_numeric and not (name == "attention_mask" and column.follows_inside(main))
        }
        width = self._by_options(main)
        padded = self._pad(
            dict(given),
            width if self.static else None,
            multiple if multiple and width % multiple == 0 else None,
        )
        return {
            name: as_rows(arrays.cast(arrays.concatenate(rows, 0)), lengths_of(rows))
            for name, rows in padded.items()
            if name not in declared and (name in given or name not in table.columns)
            if [*map(len, rows)] != [*map(len, given.get(name, ()))]
        }

    def _pad(self, columns: Any, max_length: int | None, multiple: int | None, **more: Any) -> Any:
        options = {"max_length": max_length, "pad_to_multiple_of": multiple}
        return self.table.tokenizer.pad(columns, padding=self._strategy, **options, **more)
