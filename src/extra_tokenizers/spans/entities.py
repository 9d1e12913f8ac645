"""Entities as a label for each token, and back."""

import reprlib
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa

from extra_tokenizers.collators.names import IGNORE
from extra_tokenizers.containers import as_list
from extra_tokenizers.dataset import Encode, column_of
from extra_tokenizers.encoding.rows import OFFSETS
from extra_tokenizers.pinyin import han
from extra_tokenizers.ragged import Array, where
from extra_tokenizers.spans import tags
from extra_tokenizers.spans.logits import Windows, softmax
from extra_tokenizers.spans.mapping import encode_all
from extra_tokenizers.spans.tags import Scheme, Span
from extra_tokenizers.spans.windows import Windower

_WIDENED = "Entities that cut a token or a word, and are widened to it"
_LOST = "Entities that have no token of their own, and are left out"


def encode_entities(
    data: Any,
    tokenizer: Any,
    labels: Any,
    *,
    text: str = "text",
    entities: str | None = "entities",
    max_length: int | None = None,
    stride: int | None = None,
    **options: Any,
) -> Any:
    """A dataset with a row for each window of each text, and `labels` for token classification.

    A word's later pieces get -100. A Han character always starts a word.

    Args:
        data: A list of rows, or what `encode_dataset` takes.
        tokenizer: Any fast tokenizer.
        labels: The tags, as a list or as a model's `id2label`. Their scheme is followed.
        text: The column of texts, or of lists of words.
        entities: The column of lists of `{"start", "end", "label"}`, or of a tag for each
            character or word. None for unlabelled text.
        max_length: The most tokens in a window. The default is the tokenizer's limit, up to 512.
        stride: The tokens that neighbouring windows share. The default is a quarter of that.
        **options: Those of `encode_dataset`, such as `packed` and `num_proc`.
    """
    windower, scheme = Windower.take(tokenizer, max_length, stride, options), Scheme(labels)

    def encoder(features: Any) -> Encode:
        # A column of `ClassLabel` has its own order of tags.
        own = getattr(getattr(features.get(entities), "feature", None), "names", scheme.names)
        return partial(_encode, windower, scheme, own, text, entities)

    used = [text, *([] if entities is None else [entities]), *windower.readings.values()]
    return encode_all(data, encoder, used, options)


def decode_entities(
    data: Any, windows: Any, logits: Any, labels: Any, *, text: str = "text"
) -> list[list[dict[str, Any]]]:
    """Each row's entities, as `{"start", "end", "label", "text", "score"}`.

    A word has its first piece's label, from the window in which that has most context. `score` is
    the mean probability of an entity's labels. In a list of words, `start` and `end` count words.

    Args:
        windows: What `encode_entities` has made of `data`.
        logits: One padded array, or a list with an array for each window.
    """
    scheme, texts = Scheme(labels), column_of(data, text)
    read = Windows(windows, texts)
    rows = read.unpad(logits, "logits", (len(scheme.names),))
    return [_decode(each, read.by_text[row], read, rows, scheme) for row, each in enumerate(texts)]


def _encode(
    windower: Windower,
    scheme: Scheme,
    names: list[str],
    text: str,
    entities: str | None,
    batch: dict[str, Any],
    first_row: int,
) -> pa.Table:
    column = as_list(batch[text]) or []
    is_split = as_list(next((each for each in column if each is not None), None)) is not None
    texts = windower.encode({**batch, text: column}, [text], first_row, is_split)
    firsts, starts, ends = texts.words()
    columns, at, owners = texts.rows.columns, texts.index[firsts], texts.owners[firsts]
    # The Han characters of one given word share its span, and the first speaks for it.
    is_new = (np.diff(starts, prepend=-1) != 0) | (np.diff(owners, prepend=-1) != 0)
    columns[OFFSETS][:] = 0
    columns[OFFSETS][at[is_new]] = np.stack([starts, ends], axis=1)[is_new]

    notes = {}
    if entities is not None:
        cuts, words = firsts.searchsorted(texts.bounds), (starts.tolist(), ends.tolist())
        ids, counts = [], np.zeros((len(column), 2), np.int64)
        for row, entry in enumerate(as_list(batch[entities]) or []):
            own = [each[cuts[row] : cuts[row + 1]] for each in words]
            try:
                spans = _read_spans(entry, len(column[row]), scheme, names)
                ids += _label(spans, own[0], own[1], scheme, counts[row])
            except ValueError as error:
                raise ValueError(f"{entities}, row {first_row + row}: {error}") from None
        columns["labels"] = np.full(len(columns["input_ids"]), IGNORE, np.int32)
        columns["labels"][at] = ids
        notes = {_WIDENED: counts[:, 0], _LOST: counts[:, 1]}
    return windower.to_table(windower.cut(texts)[0], first_row, {}, notes)


def _read_spans(entry: Any, length: int, scheme: Scheme, names: list[str]) -> list[Span]:
    """One row's entities in order, from spans or from tags. `names` are those of integer tags."""
    if isinstance(entry, Mapping) and all(as_list(each) is not None for each in entry.values()):
        entry = [dict(zip(entry, each, strict=True)) for each in zip(*entry.values(), strict=True)]
    if (items := as_list(entry)) is None:
        raise ValueError(f"expected a list of spans or of tags, but found {reprlib.repr(entry)}.")
    if items and isinstance(items[0], str | Integral):
        if len(items) != length:
            raise ValueError(f"there are {len(items)} tags, but the text's length is {length}.")
        known = {tag: _split_tag(tag, names) for tag in {*items}}
        spans = tags.to_spans(map(known.__getitem__, items))
    else:
        spans = sorted(map(_read_span, items))
    for start, end, label in spans:
        if label not in scheme.types:
            raise ValueError(f"the label {label!r} is none of {sorted(scheme.types)}.")
        if not 0 <= start < end <= length:
            raise ValueError(f"the span {start} to {end} is empty, or outside a text of {length}.")
    for one, other in pairwise(spans):
        if other.start < one.end:
            raise ValueError(f"the spans {tuple(one)} and {tuple(other)} overlap.")
    return spans


def _split_tag(tag: Any, names: list[str]) -> tuple[str, str]:
    if not (isinstance(tag, str) or (isinstance(tag, Integral) and 0 <= int(tag) < len(names))):
        raise ValueError(
            f"the tag {tag!r} is no name, nor the id of one of the {len(names)} labels."
        )
    return tags.split(tag if isinstance(tag, str) else names[tag])


def _read_span(item: Any) -> Span:
    values: list[Any]
    values = [*map(item.get, Span._fields)] if isinstance(item, Mapping) else as_list(item) or []
    if len(values) != 3 or not all(map(isinstance, values, (Integral, Integral, str))):
        raise ValueError(
            f"expected a span like {{'start': 0, 'end': 2, 'label': 'LOC'}}, but found {item!r}."
        )
    return Span(int(values[0]), int(values[1]), values[2])


def _label(
    spans: list[Span], starts: list[int], ends: list[int], scheme: Scheme, counts: Array
) -> list[int]:
    """The label of each word of one text. Adds the widened and the lost spans to `counts`."""
    ids, taken = [scheme.outside] * len(starts), 0
    for start, end, label in spans:
        first, last = max(bisect_right(ends, start), taken), bisect_left(starts, end)
        if first >= last:
            counts[1] += 1
            continue
        counts[0] += starts[first] < start or ends[last - 1] > end
        try:
            ids[first:last], taken = scheme.ids(label, last - first), last
        except KeyError as error:
            raise ValueError(f"labels lacks the tag {'-'.join(error.args[0])!r}.") from None
    return ids


def _decode(
    text: Any, numbers: list[int], windows: Windows, logits: list[Array], scheme: Scheme
) -> list[dict[str, Any]]:
    """One text's entities. Its windows' words are sorted by start, the most context first.

    start     0  1  1  2  2  3        two windows, which share the words at 1 and 2
    context   0  1  0  1  0  0
    taken     x  x     x     x
    """
    parts = []
    for number in numbers:
        inside, offsets = where(~windows.is_special[number]), windows.offsets[number]
        at = where(offsets[:, 1] > 0)
        # Of two windows with as much on the nearer side, the longer has more.
        context = np.minimum(at - inside[:1], inside[-1:] - at) + len(inside) / (len(inside) + 1)
        parts.append((offsets[at], context, logits[number][at]))
    offsets, context, scores = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((-context, offsets[:, 0]))
    taken = order[np.diff(offsets[order, 0], prepend=-1) != 0]
    probabilities = softmax(scores[taken])
    best, (starts, ends) = probabilities.max(axis=-1), offsets[taken].T.tolist()
    found = tags.to_spans(scheme.tags[index] for index in probabilities.argmax(axis=-1).tolist())
    return [
        {
            "start": starts[first],
            "end": ends[last - 1],
            "label": label,
            "text": _joined(text, starts[first], ends[last - 1]),
            "score": float(best[first:last].mean()),
        }
        for first, last, label in found
    ]


def _joined(text: Any, start: int, end: int) -> str:
    if isinstance(text, str) or all(len(word) <= 1 for word in text):
        return "".join(text[start:end])
    return han.join(" ".join(text[start:end]))
