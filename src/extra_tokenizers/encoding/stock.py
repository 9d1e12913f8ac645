"""The stock tokenizer, for the calls that the flat arrays cannot serve."""

from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
from transformers import BatchEncoding

from extra_tokenizers import compat
from extra_tokenizers.encoding import single, windows
from extra_tokenizers.encoding.engine import Engine
from extra_tokenizers.encoding.plan import Plan
from extra_tokenizers.encoding.tokens import place_one
from extra_tokenizers.inputs import Batch
from extra_tokenizers.ragged import lengths_of


def encode(
    tokenizer: Any, engine: Engine, batch: Batch, plan: Plan
) -> tuple[BatchEncoding[Any], dict[str, list[list[int]]]]:
    """The stock tokenizer's result, and each extra output's row numbers."""
    with engine.snapshot.configured(bool(plan.split_special_tokens)) as backend:
        if plan.truncation and plan.truncation.stride:
            _check_windows(backend, batch, plan)
        encoded = compat.stock_encode(tokenizer, backend, *batch.arguments(), plan.options)
    encodings = encoded.encodings or []
    owners = [*map(int, encoded.data.get("overflow_to_sample_mapping", range(len(encodings))))]
    return encoded, {
        name: [*_annotate(engine, name, batch, encodings, owners)] for name in engine.annotators
    }


def _check_windows(backend: Any, batch: Batch, plan: Plan) -> None:
    """Raise the flat path's error for a row on which the backend would panic."""
    assert plan.truncation
    options = {"add_special_tokens": False, "is_pretokenized": plan.pre_split}
    rows, blank = batch.rows, [] if plan.pre_split else ""
    sides = [batch.firsts, [row[1] if row[1:] else blank for row in rows]]
    counts = [lengths_of(backend.encode_batch(texts, **options)) for texts in sides]
    specials = np.array([backend.num_special_tokens_to_add(len(row) == 2) for row in rows])
    specials *= bool(plan.add_special_tokens)
    if specials.max() < plan.truncation.max_length:
        windows.cut(counts, specials, plan.truncation, False, batch.first_row)


def _annotate(
    engine: Engine, name: str, batch: Batch, encodings: list[Any], owners: list[int]
) -> Iterator[list[int]]:
    """Each encoding's row numbers, placed by its offsets."""
    rows = batch.rows

    @cache
    def read(row: int) -> tuple[list[int], list[list[int]]]:
        """The numbers of both texts' characters end to end, and where each word starts."""
        numbers: list[int] = []
        starts = []
        for side, text in enumerate(rows[row]):
            words = [text] if isinstance(text, str) else text
            starts.append([*accumulate(map(len, words), initial=len(numbers))])
            numbers += single.read(engine, name, batch, side, row, "".join(words))
        return numbers, starts

    for encoding, row in zip(encodings, owners, strict=True):
        (numbers, starts), offsets = read(row), encoding.offsets
        pre_split = not isinstance(rows[row][0], str)
        if pre_split or len(starts) == 2:
            places = zip(encoding.sequence_ids, encoding.word_ids, strict=True)
            shifts = [
                0 if word is None else starts[side][word * pre_split] for side, word in places
            ]
            offsets = [(a + by, b + by) for (a, b), by in zip(offsets, shifts, strict=True)]
        yield single.or_by_id(engine, name, place_one(numbers, offsets), encoding.ids)
