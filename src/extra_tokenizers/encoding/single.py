"""One short example in plain Python, where NumPy's fixed cost would be most of the call."""

from typing import Any, TypeAlias

import numpy as np

from extra_tokenizers.encoding import truncation
from extra_tokenizers.encoding.engine import Engine
from extra_tokenizers.encoding.plan import Plan
from extra_tokenizers.encoding.rows import OFFSETS, Template
from extra_tokenizers.utils.batch import Batch

RowLists: TypeAlias = dict[str, list[Any]]
"""A list for each output."""


def encode(engine: Engine, batch: Batch, plan: Plan) -> RowLists:
    """What `Engine.encode` gives for a batch of one example.

    Splitting and laying out stand inline, since two more calls would be measurably slower.
    """
    template = plan.template
    assert template
    assert engine.splitter
    wants_words = "word_ids" in plan.outputs
    sides: list[RowLists] = []
    length = template.special_count
    for side in range(batch.side_count):
        text = batch.texts(side)[0]
        ids, offsets, words = engine.splitter.split_one(
            text, plan.split_special_tokens, wants_words
        )
        columns: RowLists = {"input_ids": ids, OFFSETS: offsets, "word_ids": words}
        for name, output in plan.extra.items():
            columns[name] = output.number_short_text(text, ids, offsets)
        sides.append(columns)
        length += len(ids)
    if plan.truncation and length > plan.truncation.max_length:
        sides = _truncate(sides, template, plan.truncation)

    row: RowLists = {}
    for name, (values, texts) in template.layouts.items():
        for side, fill, specials_after in texts:
            columns = sides[side]
            # An output such as `token_type_ids` has no column, and one value for the whole text.
            text_values = columns.get(name) or fill * len(columns["input_ids"])
            values = values + text_values + specials_after
        row[name] = values
    if plan.padding:
        _pad(row, template)
    return row


def _truncate(
    sides: list[RowLists], template: Template, limits: truncation.Truncation
) -> list[RowLists]:
    lengths = [np.array([len(columns["input_ids"])]) for columns in sides]
    window = truncation.cut(lengths, template.special_count, limits, overflow=False)
    return [
        {name: values[first : first + count] for name, values in columns.items()}
        for columns, (first,), (count,) in zip(sides, window.firsts, window.counts, strict=True)
    ]


def _pad(row: RowLists, template: Template) -> None:
    assert template.padding
    length = len(next(iter(row.values())))
    missing = template.padding.width(length) - length
    index = 0 if template.padding.direction == "left" else length
    for name, values in row.items():
        values[index:index] = template.list_fills[name] * missing
