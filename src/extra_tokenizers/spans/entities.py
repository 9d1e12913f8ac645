"""Entities as a label for each token, and back."""

from bisect import bisect_left, bisect_right
from collections import Counter
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from extra_tokenizers.collators.names import IGNORE
from extra_tokenizers.dataset import column_of
from extra_tokenizers.encoding.rows import OFFSETS
from extra_tokenizers.pinyin import han
from extra_tokenizers.spans import annotations, tags
from extra_tokenizers.spans.annotations import EntityReader
from extra_tokenizers.spans.logits import StoredWindows, Window, softmax
from extra_tokenizers.spans.mapping import Encode, encode_all
from extra_tokenizers.spans.tags import Scheme, Span
from extra_tokenizers.spans.windows import Encoded, Windower
from extra_tokenizers.utils.containers import as_list
from extra_tokenizers.utils.ragged import where

_NOTES = ("moved", "not_found", "overlapping", "widened", "narrowed", "lost", "merged")


class _Gold(NamedTuple):
    """The column of entities, and how to turn it into labels."""

    column: str
    reader: EntityReader
    scheme: Scheme
    overlaps: str


def encode_entities(
    data: Any,
    tokenizer: Any,
    labels: Any,
    *,
    text: str = "text",
    entities: str | None = "entities",
    max_length: int | None = None,
    stride: int | None = None,
    overlaps: Literal["error", "longest"] = "error",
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
            character or word. None for unlabelled text. A span that also has a `text` is moved to
            it, with a warning, if its offsets are off.
        max_length: The most tokens in a window. The default is the tokenizer's limit, up to 512.
        stride: The tokens that neighbouring windows share. The default is a quarter of that.
        overlaps: `"longest"` keeps the longest of entities that overlap, with a warning.
        **options: Those of `encode_dataset`, such as `packed` and `num_proc`.
    """
    if overlaps not in ("error", "longest"):
        raise ValueError(f"overlaps must be 'error' or 'longest', not {overlaps!r}.")
    windower = Windower.pop_from_options(tokenizer, max_length, stride, options)
    scheme = Scheme(labels)

    def encoder_for(features: Any) -> Encode:
        class_names = annotations.class_names_of(features.get(entities))
        reader = EntityReader(scheme.by_name, scheme.names, class_names)
        gold = None if entities is None else _Gold(entities, reader, scheme, overlaps)
        return partial(encode_batch, windower, text, gold)

    used = [text] if entities is None else [text, entities]
    return encode_all(data, windower, encoder_for, used, options)


def decode_entities(
    data: Any, windows: Any, logits: Any, labels: Any, *, text: str = "text"
) -> list[list[dict[str, Any]]]:
    """Each row's entities, as `{"start", "end", "label", "text", "score"}`.

    A word has its first piece's label, from the window in which that has most context. `score` is
    the mean probability of an entity's labels. In a list of words, `start` and `end` count words.

    Args:
        windows: What `encode_entities` has made of `data`.
        logits: The whole result of `Trainer.predict`, or what `compute_metrics` gets. Its
            `label_ids` are checked against the windows. Or one padded array, or a list with an
            array for each window or batch. Argmax ids work too, and give a `score` of None.
    """
    scheme = Scheme(labels)
    texts = column_of(data, text)
    by_text = StoredWindows(windows, texts).with_tag_logits(logits, len(scheme.names))
    return [*map(partial(decode_text, scheme), texts, by_text)]


def encode_batch(
    windower: Windower, text: str, gold: _Gold | None, batch: dict[str, Any], first_row: int
) -> Encoded:
    """The windows of a batch, which is given by column. With `gold` they have labels."""
    column = as_list(batch[text]) or []
    is_split = as_list(next((each for each in column if each is not None), None)) is not None
    texts = windower.encode({**batch, text: column}, [text], 0, first_row, is_split)
    firsts, starts, ends = texts.words()
    columns = texts.rows.columns
    at = texts.index[firsts]
    owners = texts.text_of_token[firsts]
    # The Han characters of one given word share its span. Only the first is decoded.
    is_new = np.ones(len(starts), bool)
    is_new[1:] = (starts[1:] != starts[:-1]) | (owners[1:] != owners[:-1])
    columns[OFFSETS][:] = 0
    columns[OFFSETS][at[is_new]] = np.stack([starts, ends], axis=1)[is_new]
    if gold is None:
        return Encoded(windower.cut(texts)[0], {}, {})

    cuts = firsts.searchsorted(texts.bounds)
    ids = []
    notes = {key: np.zeros(len(column), np.int64) for key in _NOTES}
    for row, entry in enumerate(as_list(batch[gold.column]) or []):
        own = slice(*cuts[row : row + 2])
        counts = Counter[str]()
        with annotations.naming(gold.column, first_row + row):
            spans = gold.reader.read(
                entry, texts.texts[row], counts, partial(texts.cuts_token, row)
            )
            spans = annotations.without_overlaps(spans, gold.overlaps, counts)
            ids += _label(spans, starts[own].tolist(), ends[own].tolist(), gold.scheme, counts)
        for key, count in counts.items():
            notes[key][row] = count
    columns["labels"] = np.full(len(columns["input_ids"]), IGNORE, np.int32)
    columns["labels"][at] = ids
    return Encoded(windower.cut(texts)[0], {}, notes)


def _label(
    spans: list[Span], starts: list[int], ends: list[int], scheme: Scheme, notes: Counter[str]
) -> list[int]:
    """The label of each word of one text. `notes` counts the spans that will not come back."""
    ids = [scheme.outside] * len(starts)
    taken = 0
    for start, end, label in spans:
        if label not in scheme.types:
            raise ValueError(f"the label {label!r} is none of {sorted(scheme.types)}.")
        first = max(bisect_right(ends, start), taken)
        last = bisect_left(starts, end)
        if first >= last:
            notes["lost"] += 1
            continue
        ids[first:last] = scheme.ids(label, last - first)
        taken = last
        notes["widened"] += starts[first] < start or ends[last - 1] > end
        notes["narrowed"] += starts[first] > start or ends[last - 1] < end
        if first:
            notes["merged"] += tags.continues(scheme.tags[ids[first - 1]], scheme.tags[ids[first]])
    return ids


def decode_text(scheme: Scheme, text: Any, windows: list[Window]) -> list[dict[str, Any]]:
    """One text's entities. Its windows' words are sorted by start, the most context first.

    start     0  1  1  2  2  3        two windows, which share the words at 1 and 2
    context   0  1  0  1  0  0
    taken     x  x     x     x
    """
    parts = []
    for offsets, is_special, logits in windows:
        inside = where(~is_special)
        at = where(offsets[:, 1] > 0)
        # Of two windows with as much on the nearer side, the longer has more.
        context = np.minimum(at - inside[:1], inside[-1:] - at) + len(inside) / (len(inside) + 1)
        parts.append((offsets[at], context, logits[at]))
    offsets, context, logits = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((-context, offsets[:, 0]))
    taken = order[np.diff(offsets[order, 0], prepend=-1) != 0]
    ids = logits[taken]
    best = None
    if logits.ndim == 2:
        ids, best = ids.argmax(axis=-1), softmax(ids).max(axis=-1)
    starts, ends = offsets[taken].T.tolist()
    has_words = not isinstance(text, str) and any(len(word) > 1 for word in text)
    entities = []
    for first, last, label in tags.to_spans(map(scheme.tags.__getitem__, ids.tolist())):
        start = starts[first]
        end = ends[last - 1]
        own = han.join(" ".join(text[start:end])) if has_words else "".join(text[start:end])
        score = None if best is None else float(best[first:last].mean())
        entities.append({"start": start, "end": end, "label": label, "text": own, "score": score})
    return entities
