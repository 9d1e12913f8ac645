"""From the logits of a text's windows to its entities."""

from bisect import bisect_right

import numpy as np

from extra_tokenizers.pinyin import han
from extra_tokenizers.spans import tags
from extra_tokenizers.spans.annotations import (
    VERDICT,
    is_rejected,
)
from extra_tokenizers.spans.entities import EMPTY_LINE, Entity
from extra_tokenizers.spans.logits import Logits, StoredWindows, Window, softmax
from extra_tokenizers.spans.search import TagSearch
from extra_tokenizers.spans.tags import Labels, Scheme
from extra_tokenizers.utils.aliases import Split
from extra_tokenizers.utils.overlaps import context_of, with_most_context
from extra_tokenizers.utils.ragged import Array, where
from extra_tokenizers.utils.raw_rows import column_if_any, column_of


def decode_entities(
    data: Split, windows: Split, logits: Logits, labels: Labels, *, text: str = "text"
) -> list[list[Entity]]:
    """Find each row's entities, by the likeliest tags that `encode_entities` could have written.

    A word has its first piece's logits, from the window in which that has most context. No entity
    reaches across an empty line.

    Args:
        windows: What `encode_entities` has made of `data`.
        logits: The whole result of `Trainer.predict`, or what `compute_metrics` gets. Its
            `label_ids` are checked against the windows. Or one padded array, or a list with an
            array for each window or batch. Tag ids, from argmax or a CRF, work too, padded or
            not. They are read as they are, as seqeval reads them, and give a `score` of None.
    """
    decoder = Decoder(labels)
    texts = column_of(data, text)
    verdicts = column_if_any(data, VERDICT) or []
    rejected = {row for row, verdict in enumerate(verdicts) if is_rejected(verdict)}
    by_text = StoredWindows(windows, texts, rejected).with_tag_logits(logits, decoder.label_count)
    return list(map(decoder.decode_text, texts, by_text))


class Decoder:
    """From one text's windows to its entities, under one list of labels."""

    def __init__(self, labels: Labels) -> None:
        self._scheme = Scheme(labels)
        self._search = TagSearch(self._scheme)
        self.label_count = len(self._scheme.names)

    def decode_text(self, text: str | list[str], windows: list[Window]) -> list[Entity]:
        if not windows:  # A row that was rejected.
            return []
        offsets, logits = _merge_windows(windows)
        starts, ends = offsets.T.tolist()
        breaks = []
        probabilities = None
        if logits.ndim == 1:
            ids = logits.tolist()
        else:
            all_probabilities = softmax(logits)
            breaks = _paragraph_starts(text, starts) if isinstance(text, str) else []
            ids = self._search.best_ids(logits, breaks)
            probabilities = all_probabilities[range(len(ids)), ids]

        has_words = not isinstance(text, str) and any(len(word) > 1 for word in text)
        word_tags = [self._scheme.tags[tag_id] for tag_id in ids]
        entities = []
        for first, stop, label in tags.to_spans(word_tags, set(breaks)):
            start = starts[first]
            end = ends[stop - 1]
            quoted = han.join(" ".join(text[start:end])) if has_words else "".join(text[start:end])
            score = None if probabilities is None else float(probabilities[first:stop].mean())
            entities.append(Entity(start=start, end=end, label=label, text=quoted, score=score))
        return entities


def _merge_windows(windows: list[Window]) -> tuple[Array, Array]:
    """Return each word's offsets and logits, from the window in which it has most context."""
    parts = []
    for offsets, is_special, logits in windows:
        text_tokens = where(~is_special)
        words = where(offsets[:, 1] > 0)
        nearer_side = context_of(words, text_tokens[:1], text_tokens[-1:])
        # Of two windows with as much on the nearer side, the longer has more.
        context = nearer_side + len(text_tokens) / (len(text_tokens) + 1)
        parts.append((offsets[words], context, logits[words]))
    offsets, context, logits = map(np.concatenate, zip(*parts, strict=True))
    taken = with_most_context(offsets[:, 0], context)
    return offsets[taken], logits[taken]


def _paragraph_starts(text: str, word_starts: list[int]) -> list[int]:
    """Return the indices of the words that follow an empty line, but for the very first word.

    >>> _paragraph_starts("a\\nb\\n \\nc", [0, 2, 6])
    [2]
    """
    indices = {bisect_right(word_starts, match.start()) for match in EMPTY_LINE.finditer(text)}
    return sorted(indices - {0, len(word_starts)})
