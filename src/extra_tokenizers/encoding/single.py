"""One short example in plain Python, where NumPy's fixed cost would be most of the call."""

from typing import Any

import numpy as np

from extra_tokenizers.encoding import windows
from extra_tokenizers.encoding.engine import Engine
from extra_tokenizers.encoding.plan import Plan
from extra_tokenizers.encoding.rows import OFFSETS
from extra_tokenizers.encoding.tokens import place_one
from extra_tokenizers.inputs import Batch

Row = dict[str, list[Any]]


def encode(engine: Engine, batch: Batch, plan: Plan) -> list[Row]:
    """What `Engine.encode` gives, as lists for each row."""
    rows = [_encode_row(engine, batch, plan, row) for row in range(len(batch.firsts))]
    if padding := plan.padding:
        assert plan.template
        width = padding.width(max([len(row["input_ids"]) for row in rows]))
        for row in rows:
            if (spare := width - len(row["input_ids"])) > 0:
                for name, values in row.items():
                    at = 0 if padding.direction == "left" else len(values)
                    fill = (0, 0) if name == OFFSETS else plan.template.fills[name]
                    values[at:at] = [fill] * spare
    return rows


def read(engine: Engine, name: str, batch: Batch, side: int, row: int, text: str) -> list[int]:
    """An extra output's row number for each character, with the caller's own in place of ours."""
    numbers = engine.annotators[name].read_one(text)
    if batch.given and (given := batch.given.get((name, side))):
        return [chosen or ours for chosen, ours in zip(given[row], numbers, strict=True)]
    return numbers


def or_by_id(engine: Engine, name: str, numbers: list[int], ids: list[int]) -> list[int]:
    """The tokens' row numbers. One without gets its id's, if the output goes by the token too."""
    if name not in engine.by_id:
        return numbers
    by_id = engine.by_id[name].data
    return [number or by_id[index] for number, index in zip(numbers, ids, strict=True)]


def _encode_row(engine: Engine, batch: Batch, plan: Plan, index: int) -> Row:
    template, splitter = plan.template, engine.splitter
    assert template and splitter  # noqa: PT018
    texts: list[Row] = []
    length = template.special_count
    for side in range(batch.side_count):
        text = batch.texts(side)[index]
        ids, offsets = splitter.split_one(text, plan.split_special_tokens)
        columns: Row = {"input_ids": ids, OFFSETS: offsets}
        texts.append(columns)
        for name in engine.annotators:
            numbers = place_one(read(engine, name, batch, side, index, text), offsets)
            columns[name] = or_by_id(engine, name, numbers, ids) if engine.by_id else numbers
        length += len(ids)

    if plan.truncation and length > plan.truncation.max_length:
        counts = [np.array([len(columns["input_ids"])]) for columns in texts]
        _, firsts, counts = windows.cut(
            counts, template.special_count, plan.truncation, False, index
        )
        texts = [
            {name: values[first : first + count] for name, values in columns.items()}
            for columns, (first,), (count,) in zip(texts, firsts, counts, strict=True)
        ]

    row: Row = {}
    for name, (laid, parts) in template.layouts.items():
        for side, value, after in parts:
            columns = texts[side]
            laid = laid + (columns.get(name) or value * len(columns["input_ids"])) + after
        row[name] = laid
    return row
