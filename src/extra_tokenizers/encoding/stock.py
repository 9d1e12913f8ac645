"""The stock tokenizer, for the calls that the flat arrays cannot serve."""

from collections.abc import Iterator
from itertools import accumulate, groupby
from operator import itemgetter
from typing import Any

import numpy as np
from transformers import BatchEncoding

from extra_tokenizers import compat
from extra_tokenizers.encoding import single, truncation
from extra_tokenizers.encoding.engine import Engine
from extra_tokenizers.encoding.plan import Plan
from extra_tokenizers.utils.ragged import lengths_of
from extra_tokenizers.validation.texts import Batch


def encode(
    tokenizer: Any, engine: Engine, batch: Batch, plan: Plan
) -> tuple[BatchEncoding[Any], dict[str, list[list[int]]]]:
    """The stock tokenizer's result, and each extra output's entry numbers."""
    with engine.snapshot.configured(bool(plan.split_special_tokens)) as backend:
        if plan.truncation and (plan.truncation.stride or plan.overflow):
            _check_windows(backend, batch, plan)
        encoded = compat.stock_encode(tokenizer, backend, *batch.arguments(), plan.options)
    encodings = encoded.encodings or []
    owners = encoded.data.get("overflow_to_sample_mapping", range(len(encodings)))
    return encoded, {
        name: [*_annotate(engine, name, batch, encodings, owners)] for name in engine.annotators
    }


def _check_windows(backend: Any, batch: Batch, plan: Plan) -> None:
    """Raise the flat path's error where the backend would panic, or run out of memory."""
    assert plan.truncation
    options = {"add_special_tokens": False, "is_pretokenized": plan.pre_split}
    examples = batch.examples
    blank = [] if plan.pre_split else ""
    sides = [batch.firsts, [each[1] if each[1:] else blank for each in examples]]
    counts = [lengths_of(backend.encode_batch(texts, **options)) for texts in sides]
    specials = np.array([backend.num_special_tokens_to_add(len(each) == 2) for each in examples])
    specials *= bool(plan.add_special_tokens)
    if specials.max() < plan.truncation.max_length:
        truncation.cut(counts, specials, plan.truncation, plan.overflow, batch.first_row)


def _annotate(
    engine: Engine, name: str, batch: Batch, encodings: list[Any], owners: Any
) -> Iterator[list[int]]:
    """Each encoding's entry numbers, placed by its offsets."""
    examples = batch.examples
    for number, own in groupby(zip(map(int, owners), encodings, strict=True), itemgetter(0)):
        numbers: list[int] = []  # Those of both texts' characters, end to end.
        word_starts = []
        pre_split = not isinstance(examples[number][0], str)
        for side, text in enumerate(examples[number]):
            words = text if pre_split else [text]
            word_starts.append([*accumulate(map(len, words), initial=len(numbers))])
            numbers += single.read(engine, name, batch, side, number, "".join(words))
        for _, encoding in own:
            offsets = encoding.offsets
            if pre_split or len(word_starts) == 2:
                places = zip(encoding.sequence_ids, encoding.word_ids, strict=True)
                shifts = [0 if at is None else word_starts[i][at * pre_split] for i, at in places]
                offsets = [(a + by, b + by) for (a, b), by in zip(offsets, shifts, strict=True)]
            yield single.place(engine, name, numbers, encoding.ids, offsets)
