"""One short example in plain Python, where NumPy's fixed cost would be most of the call."""

from typing import Any

import numpy as np

from extra_tokenizers.encoding import truncation
from extra_tokenizers.encoding.engine import Engine
from extra_tokenizers.encoding.plan import Plan
from extra_tokenizers.encoding.rows import OFFSETS
from extra_tokenizers.encoding.tokens import ONE_EACH, Offsets
from extra_tokenizers.validation.texts import Batch

Row = dict[str, list[Any]]


def encode(engine: Engine, batch: Batch, plan: Plan) -> Row:
    """What `Engine.encode` gives for a batch of one example, as a list for each output."""
    template = plan.template
    splitter = engine.splitter
    assert template and splitter  # noqa: PT018
    texts: list[Row] = []
    length = template.special_count
    for side in range(batch.side_count):
        ids, offsets = splitter.split_one(text := batch.texts(side)[0], plan.split_special_tokens)
        columns: Row = {"input_ids": ids, OFFSETS: offsets}
        for name in engine.annotators:
            numbers = read(engine, name, batch, side, 0, text)
            columns[name] = place(engine, name, numbers, ids, offsets)
        texts.append(columns)
        length += len(ids)

    if plan.truncation and length > plan.truncation.max_length:
        counts = [np.array([len(columns["input_ids"])]) for columns in texts]
        _, firsts, counts = truncation.cut(counts, template.special_count, plan.truncation, False)
        texts = [
            {name: values[first : first + count] for name, values in columns.items()}
            for columns, (first,), (count,) in zip(texts, firsts, counts, strict=True)
        ]

    row: Row = {}
    for name, (values, parts) in template.layouts.items():
        for side, fill, after in parts:
            columns = texts[side]
            values = values + (columns.get(name) or fill * len(columns["input_ids"])) + after
        row[name] = values
    padding = plan.padding
    if padding:
        spare = padding.width(length := len(row["input_ids"])) - length
        at = 0 if padding.direction == "left" else length
        for name, values in row.items():
            values[at:at] = [(0, 0) if name == OFFSETS else template.fills[name]] * spare
    return row


def read(engine: Engine, name: str, batch: Batch, side: int, example: int, text: str) -> list[int]:
    """An extra output's entry number for each character. Values that the caller gives win."""
    numbers = engine.annotators[name].read_one(text)
    if batch.given and (given := batch.given.get((name, side))):
        return [chosen or default for chosen, default in zip(given[example], numbers, strict=True)]
    return numbers


def place(
    engine: Engine, name: str, numbers: list[int], ids: list[int], offsets: Offsets
) -> list[int]:
    """Each token's entry number, from its character's, or if that is missing from its id."""
    if offsets != ONE_EACH[: len(numbers)] or len(numbers) > len(ONE_EACH):
        numbers = [numbers[start] if end - start == 1 else 0 for start, end in offsets]
    if name not in engine.by_id:
        return numbers
    by_id = engine.by_id[name].data
    return [number or by_id[index] for number, index in zip(numbers, ids, strict=True)]
