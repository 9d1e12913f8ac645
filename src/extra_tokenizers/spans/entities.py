"""Entities as a label for each token. `entity_decoding.py` goes the other way."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

import numpy as np
from transformers import PreTrainedTokenizerBase

from extra_tokenizers.collators.names import IGNORE
from extra_tokenizers.dataset import is_dict_of_splits
from extra_tokenizers.encoding.rows import OFFSETS
from extra_tokenizers.spans import annotations, tags
from extra_tokenizers.spans.annotations import (
    INTENTS,
    VERDICT,
    ColumnFormat,
    EntityReader,
    is_rejected,
)
from extra_tokenizers.spans.mapping import Columns, EncodeWindows, encode_all
from extra_tokenizers.spans.notes import SENTENCES
from extra_tokenizers.spans.repairs import OffsetUnit, without_overlaps
from extra_tokenizers.spans.tags import OUTSIDE, Labels, Scheme, Span
from extra_tokenizers.spans.texts import EncodedTexts
from extra_tokenizers.spans.windows import Encoded, Windower
from extra_tokenizers.utils.aliases import Split
from extra_tokenizers.utils.containers import as_list
from extra_tokenizers.utils.ragged import Array
from extra_tokenizers.utils.raw_rows import column_of
from extra_tokenizers.validation.options import check_switch

if TYPE_CHECKING:
    from datasets import Dataset, IterableDataset

_NOTES = [key for key in SENTENCES if not key.startswith("answer_")]
_LINE_END = r"(?:\r\n?+|\n)"
EMPTY_LINE = re.compile(rf"{_LINE_END}[^\S\r\n]*+{_LINE_END}|\u2029")


class Entity(TypedDict):
    """An entity that was found. In a list of words, `start` and `end` count words.

    `score` is the mean probability of its tags, or None if only their ids were given.
    """

    start: int
    end: int
    label: str
    text: str
    score: float | None


class _Gold(NamedTuple):
    """The column of entities, and how to turn it into labels."""

    reader: EntityReader
    scheme: Scheme
    overlaps: str
    label_all_tokens: bool


def entity_labels(data: Split | Mapping[str, Split], *, entities: str = "entities") -> list[str]:
    """List the BIO labels of the data: `O`, then `B-` and `I-` for each type, in sorted order.

    Args:
        data: The raw rows, in any form that `encode_entities` takes, or a dict of splits.
        entities: The column of spans or tags.
    """
    splits: Any = data if is_dict_of_splits(data) else {"": data}
    types: set[str] = set()
    tag_names: set[str] = set()
    for split in splits.values():
        column = ColumnFormat.of(split, entities)
        class_names = column.class_names
        for row, entry in enumerate(column_of(split, entities, optional=True)):
            with annotations.naming(entities, row):
                items = [] if entry is None else annotations.items_of(entry)
                if annotations.are_tags(items):
                    tag_names.update(annotations.name_of(tag, class_names or []) for tag in items)
                    continue
                for item in items:
                    types.update(span.label for span, _ in annotations.read_span(item, column))
    types.update(label for position, label in tags.parse(tag_names).values() if position != OUTSIDE)
    labels = [OUTSIDE]
    for label in sorted(types):
        labels += [f"{position}-{label}" if label else position for position in "BI"]
    return labels


def encode_entities(
    data: Split | Mapping[str, Split],
    tokenizer: PreTrainedTokenizerBase,
    labels: Labels,
    *,
    text: str = "text",
    entities: str | None = "entities",
    max_length: int | None = None,
    stride: int | None = None,
    overlaps: Literal["error", "longest"] = "error",
    label_all_tokens: bool = False,
    offset_unit: OffsetUnit | None = None,
    **options: Any,
) -> "Dataset | IterableDataset | dict[str, Dataset | IterableDataset]":
    """Make a dataset with a row for each window of each text, and a label for each token.

    A word's later pieces get -100. In a script without spaces, each token starts a word. A row
    that Prodigy marks as rejected or ignored gives no window.

    Args:
        data: A list of rows, or what `encode_dataset` takes.
        tokenizer: A fast tokenizer.
        labels: The tags, as a list or as a model's `id2label`. Their scheme is followed.
        text: The column of texts, or of lists of words.
        entities: The column of lists of `{"start", "end", "label"}`, or of a tag for each
            character or word. None for unlabelled text. A span that also has a `text` is moved to
            it, with a warning, if its offsets are off.
        max_length: The most tokens in a window. The default is the tokenizer's limit, up to 512.
        stride: The tokens that neighbouring windows share. The default is a quarter window.
        overlaps: `"longest"` keeps the longest of entities that overlap, with a warning.
        label_all_tokens: A word's later pieces continue its tag, as a CRF needs. Special tokens
            keep -100.
        offset_unit: What the spans count: `"characters"`, `"utf-16"` or `"graphemes"`. The default
            is characters, but a span in one of doccano's forms is refused where the unit matters.
        **options: Those of `encode_dataset`, such as `packed` and `num_proc`.
    """
    if overlaps not in ("error", "longest"):
        raise ValueError(f"overlaps must be 'error' or 'longest', not {overlaps!r}.")
    windower = Windower.pop_from_options(tokenizer, max_length, stride, options)
    scheme = Scheme(labels)

    def encoder_for(split: Split) -> EncodeWindows:
        if entities is None:
            return partial(encode_batch, windower, text, None)
        column = ColumnFormat.of(split, entities, offset_unit)
        reader = EntityReader(scheme.by_name, scheme.names, column)
        gold = _Gold(reader, scheme, overlaps, check_switch("label_all_tokens", label_all_tokens))
        return partial(encode_batch, windower, text, gold)

    return encode_all(data, windower, encoder_for, Columns([text], entities), options)


def encode_batch(
    windower: Windower, text: str, gold: _Gold | None, batch: dict[str, Any], first_row: int
) -> Encoded:
    """Cut a batch, which is given by column, into windows. With `gold` they have labels."""
    column = as_list(batch[text]) or []
    first_text = next((value for value in column if value is not None), None)
    is_split = as_list(first_text) is not None
    texts = windower.encode({**batch, text: column}, [text], 0, first_row, is_split)
    first_tokens, starts, ends = texts.words()
    columns = texts.rows.columns
    token_of_word = texts.index[first_tokens]
    text_of_word = texts.text_of_token[first_tokens]

    # The Han characters of one given word share its span. Only the first is decoded.
    is_new = np.ones(len(starts), bool)
    is_new[1:] = (starts[1:] != starts[:-1]) | (text_of_word[1:] != text_of_word[:-1])
    columns[OFFSETS][:] = 0
    columns[OFFSETS][token_of_word[is_new]] = np.stack([starts, ends], axis=1)[is_new]
    if gold is None:
        return Encoded(windower.cut(texts)[0], {}, {})

    word_bounds = first_tokens.searchsorted(texts.bounds)
    tag_ids = []
    notes = {key: np.zeros(len(column), np.int64) for key in _NOTES}
    name = gold.reader.column.name
    verdicts = as_list(batch.get(VERDICT)) or [None] * len(column)
    intents = as_list(batch.get(INTENTS)) or [None] * len(column)
    for row, entry in enumerate(as_list(batch[name]) or []):
        words = slice(word_bounds[row], word_bounds[row + 1])
        counts: Counter[str] = Counter()
        if is_rejected(verdicts[row]):  # Its windows carry the note, and are then dropped.
            counts["rejected"] = 1
            entry = []
        with annotations.naming(name, first_row + row):
            row_text = texts.texts[row]
            spans = gold.reader.read(entry, row_text, counts, intents[row])
            spans = without_overlaps(spans, gold.overlaps, counts)
            if not is_split:
                counts["split"] = sum(
                    bool(EMPTY_LINE.search(row_text, *span[:2])) for span in spans
                )
            word_spans = starts[words].tolist(), ends[words].tolist()
            tag_ids += _tag_words(spans, *word_spans, gold.scheme, counts)
        for key, count in counts.items():
            notes[key][row] = count
    columns["labels"] = np.full(len(columns["input_ids"]), IGNORE, np.int32)
    if gold.label_all_tokens:
        columns["labels"][texts.index] = _continued_tags(texts, first_tokens, tag_ids, gold.scheme)
    columns["labels"][token_of_word] = tag_ids
    return Encoded(windower.cut(texts)[0], {}, notes)


def _continued_tags(
    texts: EncodedTexts, first_tokens: Array, tag_ids: list[int], scheme: Scheme
) -> Array:
    """Give each token the tag that continues its word's tag, or O before a text's first word.

    tokens      202    ##4    在
    word's tag  B-DATE B-DATE O
    result      I-DATE I-DATE O        the first pieces then get the words' own tags
    """
    continued = np.array([*map(scheme.continuation, tag_ids), scheme.outside])
    tokens = np.arange(len(texts.index))
    word_of_token = first_tokens.searchsorted(tokens, "right") - 1
    words_before_text = first_tokens.searchsorted(texts.bounds)[texts.text_of_token]
    return continued[np.where(word_of_token < words_before_text, -1, word_of_token)]


def _tag_words(
    spans: list[Span], starts: list[int], ends: list[int], scheme: Scheme, notes: Counter[str]
) -> list[int]:
    """Give each word of a text its tag id. `notes` counts the spans that tags cannot hold."""
    ids = [scheme.outside] * len(starts)
    first_free_word = 0
    for start, end, label in spans:
        if label not in scheme.roles:
            raise ValueError(f"the label {label!r} is none of {sorted(scheme.roles)}.")
        first = max(bisect_right(ends, start), first_free_word)
        stop = bisect_left(starts, end)
        if first >= stop:
            notes["lost"] += 1
            continue
        entity_ids = scheme.ids(label, stop - first)
        if entity_ids is None:
            raise ValueError(f"labels lacks the tag 'I-{label}'.")
        ids[first:stop] = entity_ids
        first_free_word = stop
        notes["widened"] += starts[first] < start or ends[stop - 1] > end
        notes["narrowed"] += starts[first] > start or ends[stop - 1] < end
        if first:
            notes["merged"] += tags.continues(scheme.tags[ids[first - 1]], scheme.tags[ids[first]])
    return ids
