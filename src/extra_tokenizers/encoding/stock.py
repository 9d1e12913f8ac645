"""The stock tokenizer, for the calls that the flat arrays cannot serve."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from tokenizers import Encoding, Tokenizer
from transformers import BatchEncoding
from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast

from extra_tokenizers import compat
from extra_tokenizers.encoding import placing, truncation
from extra_tokenizers.encoding.engine import Engine
from extra_tokenizers.encoding.outputs import OVERFLOW_MAPPING
from extra_tokenizers.encoding.plan import Plan
from extra_tokenizers.encoding.rows import NONE, WORD_AND_SEQUENCE_IDS, Rows
from extra_tokenizers.encoding.skipped import check_nothing_is_skipped
from extra_tokenizers.utils.batch import Batch
from extra_tokenizers.utils.ragged import Array, boundaries, flatten, lengths_of, where


def encode(
    tokenizer: PreTrainedTokenizerFast, engine: Engine, batch: Batch, plan: Plan
) -> tuple[BatchEncoding[Any], Rows | None]:
    """Return the stock tokenizer's result, and the numbers of any extra outputs."""
    with engine.snapshot.configured(bool(plan.split_special_tokens)) as backend:
        if plan.truncation and (plan.truncation.stride or plan.overflow):
            _check_windows(backend, batch, plan)
        text, text_pair = batch.arguments()
        encoded = compat.stock_encode(tokenizer, backend, text, text_pair, plan.options)
    if not plan.extra:
        return encoded, None
    if _goes_by_character(batch, plan):
        for side, name in enumerate(("text", "text_pair")[: batch.side_count]):
            texts = batch.texts_or_blanks(side)
            check_nothing_is_skipped(backend, name, texts, batch.first_row, engine.known_characters)
    return encoded, _number_tokens(encoded, batch, plan)


def _goes_by_character(batch: Batch, plan: Plan) -> bool:
    """Return whether some output is placed by the tokens' offsets."""
    is_given_by_character = bool(batch.overrides) and not plan.pre_split
    return is_given_by_character or any(output.by_character for output in plan.extra.values())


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


def _number_tokens(encoded: BatchEncoding[Any], batch: Batch, plan: Plan) -> Rows:
    """Return each extra output's numbers. Each list of the backend is fetched only if needed."""
    encodings = encoded.encodings
    if encodings is None:
        raise ValueError(
            f"With these options transformers does not say where its tokens are, so "
            f"{min(plan.extra)!r} cannot be made. Pass return_{min(plan.extra)}=False."
        )
    lengths = lengths_of(encodings)
    ids = _column(encodings, "ids")
    columns = {name: output.numbers_by_id(ids) for name, output in plan.extra.items()}

    if batch.overrides or _goes_by_character(batch, plan):
        examples = np.asarray(encoded.data.get(OVERFLOW_MAPPING, np.arange(len(encodings))))
        sides = _locate(encodings, examples.repeat(lengths), batch, plan)
        for side, (tokens, places) in enumerate(sides):
            for name, output in plan.extra.items():
                given = batch.overrides.get((name, side))
                columns[name][tokens] = output.number_tokens(ids.take(tokens), places, given)

    with_own_special = [name for name, output in plan.extra.items() if not output.specials_go_by_id]
    if with_own_special:
        is_special = _column(encodings, "special_tokens_mask") == 1
        for name in with_own_special:
            columns[name][is_special] = plan.extra[name].special_number
    if plan.padding:
        is_padding = _column(encodings, "attention_mask") == 0
        for name, output in plan.extra.items():
            columns[name][is_padding] = output.padding_number
    return Rows(lengths, columns)


def _locate(
    encodings: list[Encoding], example_of_token: Array, batch: Batch, plan: Plan
) -> list[tuple[Array, placing.Places]]:
    """Return, for the first texts and any second ones, their tokens' indices and places.

    The backend's offsets count within a text, or within a word of pre-split input.
    """
    word_ids = _column(encodings, "word_ids")
    is_text = word_ids != NONE
    side_of_token = _column(encodings, "sequence_ids") if batch.side_count == 2 else 0
    offsets = None
    if _goes_by_character(batch, plan):
        pairs = [pair for encoding in encodings for pair in encoding.offsets]
        offsets = flatten(pairs, np.intp).reshape(-1, 2)

    located = []
    for side in range(batch.side_count):
        texts = batch.texts_or_blanks(side)
        tokens = where(is_text & (side_of_token == side))
        line_of_token = example_of_token.take(tokens)
        words = None
        if plan.pre_split:
            words = boundaries(lengths_of(texts)).take(line_of_token) + word_ids.take(tokens)
            line_of_token = words
        spans = None
        if offsets is not None:
            lines = placing.lines_of(texts, plan.pre_split)
            starts, ends = offsets.take(tokens, 0).T
            spans = placing.Spans(lines, starts + lines.bounds.take(line_of_token), ends - starts)
        located.append((tokens, placing.Places(texts, spans, words)))
    return located


def _column(encodings: list[Encoding], name: str) -> Array:
    """Return one of the backend's lists for all rows, end to end. Arrow is quickest with None."""
    rows = pa.array([getattr(encoding, name) for encoding in encodings], pa.list_(pa.int64()))
    column: Array = rows.values.fill_null(NONE).to_numpy()
    return column
