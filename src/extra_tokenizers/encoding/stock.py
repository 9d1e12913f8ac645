"""The stock tokenizer, for the calls that the flat arrays cannot serve."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, compress, groupby
from typing import Any

import numpy as np
from tokenizers import Encoding, Tokenizer
from transformers import BatchEncoding
from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast

from extra_tokenizers import compat
from extra_tokenizers.encoding import placing, single, truncation
from extra_tokenizers.encoding.engine import Engine
from extra_tokenizers.encoding.outputs import OVERFLOW_MAPPING
from extra_tokenizers.encoding.plan import Plan
from extra_tokenizers.encoding.rows import WORD_AND_SEQUENCE_IDS
from extra_tokenizers.encoding.token_output import TokenOutput
from extra_tokenizers.encoding.tokens import Offsets
from extra_tokenizers.utils.batch import Batch
from extra_tokenizers.utils.ragged import lengths_of


def encode(
    tokenizer: PreTrainedTokenizerFast, engine: Engine, batch: Batch, plan: Plan
) -> tuple[BatchEncoding[Any], dict[str, list[list[int]]]]:
    """The stock tokenizer's result, and each extra output's entry numbers."""
    with engine.snapshot.configured(bool(plan.split_special_tokens)) as backend:
        if plan.truncation and (plan.truncation.stride or plan.overflow):
            _check_windows(backend, batch, plan)
        text, text_pair = batch.arguments()
        encoded = compat.stock_encode(tokenizer, backend, text, text_pair, plan.options)
    extra = {name: list(_annotate(output, batch, encoded)) for name, output in plan.extra.items()}
    return encoded, extra


def word_and_sequence_ids(encoded: BatchEncoding[Any], wanted: Sequence[str]) -> dict[str, Any]:
    """Those of `word_ids` and `sequence_ids` that are wanted, from a stock result."""
    return {
        name: [getattr(encoding, name) for encoding in encoded.encodings or []]
        for name in WORD_AND_SEQUENCE_IDS
        if name in wanted
    }


def _check_windows(backend: Tokenizer, batch: Batch, plan: Plan) -> None:
    """Raise the flat path's error where the backend would panic, or run out of memory."""
    assert plan.truncation
    examples = batch.examples
    blank = [] if plan.pre_split else ""
    seconds = [example[1] if len(example) == 2 else blank for example in examples]
    options = {"add_special_tokens": False, "is_pretokenized": plan.pre_split}
    counts = [lengths_of(backend.encode_batch(side, **options)) for side in (batch.firsts, seconds)]
    are_pairs = [len(example) == 2 for example in examples]
    specials = np.array([backend.num_special_tokens_to_add(is_pair) for is_pair in are_pairs])
    specials *= bool(plan.add_special_tokens)
    if specials.max() < plan.truncation.max_length:
        truncation.cut(counts, specials, plan.truncation, plan.overflow, batch.first_row)


def _annotate(
    output: TokenOutput, batch: Batch, encoded: BatchEncoding[Any]
) -> Iterator[list[int]]:
    """Each row's entry numbers, placed by its offsets. An example is read once for all windows."""
    examples = batch.examples
    encodings = encoded.encodings or []
    example_of_row = [*map(int, encoded.data.get(OVERFLOW_MAPPING, range(len(encodings))))]
    for number, rows in groupby(range(len(encodings)), example_of_row.__getitem__):
        pre_split = not isinstance(examples[number][0], str)
        by_char: list[int] = []  # Both texts' characters, end to end.
        word_starts = []  # For each text, where its words start in `by_char`.
        for side, text in enumerate(examples[number]):
            words = [text] if isinstance(text, str) else text
            word_starts.append(list(accumulate(map(len, words), initial=len(by_char))))
            if output.by_character:
                by_char += single.read(output, batch, side, number, "".join(words))
        for row in rows:
            encoding = encodings[row]
            offsets = _joined_offsets(encoding, word_starts, pre_split)
            given = by_char if output.by_character else None
            numbers = placing.place_in_lists(output, given, encoding.ids, offsets)
            yield _with_special_tokens(output, numbers, encoding)


def _with_special_tokens(output: TokenOutput, numbers: list[int], encoding: Encoding) -> list[int]:
    """The numbers, with those of the padding and of the special tokens that the call has added."""
    numbers = numbers.copy()
    ids = encoding.ids
    is_attended = encoding.attention_mask
    for index in compress(range(len(ids)), encoding.special_tokens_mask):
        is_padding = not is_attended[index]
        numbers[index] = (
            output.padding_number if is_padding else output.number_of_special(ids[index])
        )
    return numbers


def _joined_offsets(encoding: Encoding, word_starts: list[list[int]], pre_split: bool) -> Offsets:
    """Offsets into an example's texts end to end. The backend's count within a text or a word."""
    offsets: Offsets = encoding.offsets
    if not pre_split and len(word_starts) == 1:
        return offsets
    joined = []
    for (start, end), side, word in zip(
        offsets, encoding.sequence_ids, encoding.word_ids, strict=True
    ):
        is_special = word is None
        shift = 0 if is_special else word_starts[side][word if pre_split else 0]
        joined.append((start + shift, end + shift))
    return joined
