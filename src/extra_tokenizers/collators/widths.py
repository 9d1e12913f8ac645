"""How long each field is after padding."""

from collections.abc import Mapping
from typing import Any

from transformers import DataCollatorWithPadding
from transformers.tokenization_utils_base import LARGE_INTEGER
from transformers.utils.generic import PaddingStrategy

from extra_tokenizers.collators.columns import Column
from extra_tokenizers.collators.infer import is_tokens
from extra_tokenizers.collators.reporting import Reporter
from extra_tokenizers.collators.table import Table
from extra_tokenizers.fields import Field
from extra_tokenizers.utils.ragged import Array, round_up

_STRATEGIES: dict[Any, Any] = {True: "longest", False: "do_not_pad"}


class Options:
    """The collator's `padding`, `max_length` and `pad_to_multiple_of`, resolved for one table."""

    def __init__(self, table: Table, collator: DataCollatorWithPadding, reporter: Reporter) -> None:
        self.table = table
        self.reporter = reporter
        self.strategy = PaddingStrategy(_STRATEGIES.get(collator.padding, collator.padding))
        self.max_length = collator.max_length
        self.multiple = collator.pad_to_multiple_of
        self.static = table.is_text and self.strategy == PaddingStrategy.MAX_LENGTH
        """Whether every sequence of tokens gets the same length in every batch."""
        if self.static and self.max_length is None:
            self.max_length = table.tokenizer.model_max_length
            if self.max_length > LARGE_INTEGER:
                self.strategy = PaddingStrategy.DO_NOT_PAD
                self.static = False
        self.pads = self.strategy != PaddingStrategy.DO_NOT_PAD

    def width(self, ids: Column) -> int:
        """Return the width that these options give to token ids."""
        table = self.table
        if table.is_text and ((pad_id := table.tokenizer.pad_token_id) is None or pad_id < 0):
            raise ValueError(
                "The tokenizer has no padding token. Set one, for example with "
                "`tokenizer.pad_token = tokenizer.eos_token`."
            )
        longest = max(ids.lengths.data, default=0)
        limit = self.max_length
        if limit is not None and longest > limit:
            self.reporter.too_long(ids.name, longest, limit)
        if limit is not None and self.strategy == PaddingStrategy.MAX_LENGTH:
            if ids.lengths.min() == longest > round_up(limit, self.multiple):
                return longest  # The parent succeeds on these, and leaves them as they are.
            longest = max(longest, limit)
        return round_up(longest, self.multiple)


class Widths:
    """The widths of one table's fields, of which the tokenizer has `already_padded` some."""

    def __init__(
        self,
        options: Options,
        fields: Mapping[str, Field | None],
        already_padded: Mapping[str, Array],
    ) -> None:
        self.table = options.table
        self.pads = options.pads
        self.fields = fields
        self._options = options
        self._known: dict[str, int] = {
            name: array.shape[1] for name, array in already_padded.items() if array.ndim > 1
        }

    def of(self, column: Column) -> int:
        """Return the width of a field that follows no other."""
        name = column.name
        if name not in self._known:
            if self._goes_by_options(column):
                self._known[name] = self._options.width(column)
            else:
                self._known[name] = column.lengths.max(initial=0)
        return self._known[name]

    def adds_padding(self) -> bool:
        """Return whether a row of the main ids gets longer. If not, all guesses give one batch."""
        main = self.table.main
        return self.pads and (not main or main.lengths.min() < self.of(main))

    def _goes_by_options(self, column: Column) -> bool:
        """`padding`, `max_length` and the multiple are for the main ids, or else for all ids."""
        field = self.fields.get(column.name)
        table = self.table
        static = self._options.static
        if not self.pads or (field and not field.axes):
            return False
        if column.name in table.ids:
            return static or table.main is None or column is table.main
        return static and field is not None and field.axes == (None,) and is_tokens(column)
