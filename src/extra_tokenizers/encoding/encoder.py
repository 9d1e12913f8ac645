"""`encode_columns`: the quick way for the texts it can vouch for, and the ordinary call."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from extra_tokenizers.encoding.assembly import Template, as_list_array, truncate
from extra_tokenizers.encoding.tokens import Tokens
from extra_tokenizers.pinyin.spelling import WIDTH
from extra_tokenizers.ragged import Array, lengths_of

TYPES = {
    "input_ids": pa.list_(pa.int32()),
    "token_type_ids": pa.list_(pa.int8()),
    "attention_mask": pa.list_(pa.int8()),
    "pinyin_ids": pa.list_(pa.list_(pa.int8(), WIDTH)),
}

# Working memory stays flat, and mostly in the processor's cache, with blocks of this size.
_BLOCK_CHARS = 120_000


class ColumnEncoder:
    """One call's worth of encoding. `options` are arguments of the ordinary call.

    `split` turns texts into flat tokens. It is None if the tokenizer's settings rule that out.
    """

    def __init__(
        self,
        tokenizer: Any,
        split: Callable[[list[str]], Tokens] | None,
        sides: int,
        options: dict[str, Any],
    ) -> None:
        self._tokenizer, self._split, self._options = tokenizer, split, options
        specials = tokenizer.num_special_tokens_to_add(sides == 2) * options["add_special_tokens"]
        one_token_each = {"truncation": True, "max_length": specials + sides}
        example = tokenizer(*["a"] * sides, **options | one_token_each)
        self._schema = pa.schema({name: TYPES[name] for name in example})
        self._template = Template.learn(example[0], sides)
        _, strategy, self._max_length, _ = tokenizer._get_padding_truncation_strategies(
            truncation=options["truncation"], max_length=options["max_length"]
        )
        self._strategy: str = strategy.value

    def encode(self, sides: list[list[str]]) -> pa.Table:
        """A table with a row for each text, or pair of texts."""
        blocks = [self._block([side[rows] for side in sides]) for rows in _blocks(sides)]
        return pa.concat_tables(blocks) if blocks else self._schema.empty_table()

    def _block(self, sides: list[list[str]]) -> pa.Table:
        if self._split is None or self._template is None:
            return self._ordinary(sides)
        tokens = [self._split(texts) for texts in sides]
        kept = [side.counts for side in tokens]
        unsure = np.any([side.unsure for side in tokens], axis=0)
        if self._strategy != "do_not_truncate":
            room = self._max_length - self._template.special_count
            if room < 1:
                return self._ordinary(sides)
            kept, unsettled = truncate(kept, room, self._strategy)
            unsure |= unsettled
        bounds, flat = self._template.fill(tokens, kept, self._tokenizer.truncation_side == "left")
        longest = np.diff(bounds)[~unsure].max(initial=0)
        self._tokenizer._eventual_warn_about_too_long_sequence(
            range(longest), self._max_length, True
        )
        bounds = pa.array(bounds, pa.int32())
        columns = [as_list_array(bounds, flat[each.name], each.type) for each in self._schema]
        table = pa.Table.from_arrays(columns, schema=self._schema)
        return self._mend(table, np.flatnonzero(unsure), sides) if unsure.any() else table

    def _ordinary(self, sides: list[list[str]]) -> pa.Table:
        return pa.table(dict(self._tokenizer(*sides, **self._options)), self._schema)

    def _mend(self, table: pa.Table, rows: Array, sides: list[list[str]]) -> pa.Table:
        """Replace some rows by what the ordinary call gives."""
        right = self._ordinary([[side[row] for row in rows] for side in sides])
        parts, start = [], 0
        for index, row in enumerate(rows):
            parts += [table.slice(start, row - start), right.slice(index, 1)]
            start = row + 1
        return pa.concat_tables([*parts, table.slice(start)]).combine_chunks()


def _blocks(sides: list[list[str]]) -> Iterator[slice]:
    """Runs of rows of about the same size. No text is cut."""
    ends = np.cumsum(np.sum([lengths_of(texts) + 1 for texts in sides], axis=0))
    if len(ends):
        count = -(-ends[-1] // _BLOCK_CHARS)
        cuts = np.searchsorted(ends, np.linspace(0, ends[-1], count + 1), "right")
        yield from (slice(start, end) for start, end in pairwise(cuts) if end > start)
