"""Putting gold entities where their annotators meant them, and where a tagger can mark them."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple, TypeAlias

from extra_tokenizers.spans.locating import (
    Counting,
    Locator,
    first_astral,
    first_of_several_units,
)
from extra_tokenizers.spans.tags import Span

OffsetUnit: TypeAlias = Literal["characters", "utf-16", "graphemes"]


class Annotation(NamedTuple):
    """A span as a file has it, with the text that it quotes, if any."""

    span: Span
    quoted: str | None


def check_units_agree(annotations: list[Annotation], text: str) -> None:
    """Refuse spans whose place depends on what their offsets count, unless a quote shows it."""
    position, cluster = first_of_several_units(text)
    quotes = [quoted for span, quoted in annotations if span.end > position]
    if cluster and quotes and not any(quotes):
        raise ValueError(
            f"a span follows {cluster!r}, which is one grapheme but several UTF-16 units. doccano "
            'counts those units, so for its exports pass offset_unit="utf-16", or '
            'offset_unit="graphemes" if the project has "Count grapheme clusters" set. If the '
            'offsets count as Python does, pass offset_unit="characters".'
        )


def in_characters(
    annotations: list[Annotation], text: str, unit: OffsetUnit | None
) -> list[Annotation]:
    """Convert the spans' offsets from a unit to Python's characters."""
    if unit == "utf-16" and _reach_past(annotations, first_astral(text), text):
        counting = Locator(text).counting_in_utf16()
    elif unit == "graphemes" and _reach_past(annotations, first_of_several_units(text)[0], text):
        counting = Locator(text).counting_in_graphemes()
    else:
        return annotations
    return [Annotation(_converted(span, counting), quoted) for span, quoted in annotations]


def _reach_past(annotations: list[Annotation], position: int, text: str) -> bool:
    return position < len(text) and any(span.end > position for span, _ in annotations)


def _converted(span: Span, counting: Counting) -> Span:
    offsets = counting.convert(span.start, span.end)
    if offsets is None:
        raise ValueError(f"the span {span.start} to {span.end} is empty, or outside its text.")
    return Span(*offsets, span.label)


def trimmed(spans: list[Span], text: str | list[str], notes: Counter[str]) -> list[Span]:
    """Strip the blanks from the spans' edges, since no tagger can mark those.

    >>> trimmed([Span(1, 5, "LOC")], "在 西安 住", Counter())
    [Span(start=2, end=4, label='LOC')]
    """
    kept = []
    for span in spans:
        start, end, label = span
        while start < end <= len(text) and _is_blank(text[start]):
            start += 1
        while start < end <= len(text) and _is_blank(text[end - 1]):
            end -= 1
        if start == end:
            notes["lost"] += 1
        else:
            notes["narrowed"] += (start, end) != (span.start, span.end)
            kept.append(Span(start, end, label))
    return kept


def _is_blank(chars: str) -> bool:
    """White space, and invisible characters such as the zero-width space."""
    return all(char.isspace() or unicodedata.category(char) in ("Cc", "Cf") for char in chars)


def follow_quotes(annotations: list[Annotation], text: str, notes: Counter[str]) -> list[Span]:
    """Move each span that does not hold the text which it quotes to that text."""
    locator = Locator(text)
    quotes = [(span.start, span.end, quoted) for span, quoted in annotations if quoted]
    counting = locator.counting_that_fits(quotes)
    spans = []
    offsets: tuple[int, int] | None
    for span, quoted in annotations:
        if counting:  # A span without a text comes from the same tool.
            offsets = counting.convert(span.start, span.end) or (span.start, span.end)
        elif quoted is None or (span.start >= 0 and locator.holds((span.start, span.end), quoted)):
            offsets = span.start, span.end
        else:
            start = locator.nearest(quoted, span.start)
            offsets = None if start is None else (start, start + len(quoted))
        spans.append(_moved(span, offsets, notes))
    return spans


def follow_quotes_in_words(
    annotations: list[Annotation], words: list[str], notes: Counter[str]
) -> list[Span]:
    """Move spans that count words to their quoted texts, which may or may not have spaces."""
    words = [_without_spaces(word) for word in words]
    bounds = list(accumulate(map(len, words), initial=0))
    word_edges = set(bounds)
    locator = Locator("".join(words), lambda position: position not in word_edges)
    spans = []
    for span, quoted in annotations:
        wanted = _without_spaces(quoted or "")
        if not wanted or (span.start >= 0 and "".join(words[span.start : span.end]) == wanted):
            spans.append(span)
            continue
        given = bounds[min(span.start, len(words))] if span.start >= 0 else -1
        start = locator.nearest(wanted, given)
        offsets = None
        if start is not None:
            offsets = bisect_right(bounds, start) - 1, bisect_left(bounds, start + len(wanted))
        spans.append(_moved(span, offsets, notes))
    return spans


def _moved(span: Span, offsets: tuple[int, int] | None, notes: Counter[str]) -> Span:
    """Move a span to these offsets. None means that its text occurs nowhere, so it stays."""
    if offsets is None:
        notes["not_found"] += 1
        return span
    notes["moved"] += offsets != (span.start, span.end)
    return Span(*offsets, span.label)


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def without_overlaps(spans: list[Span], overlaps: str, notes: Counter[str]) -> list[Span]:
    """Refuse sorted spans that overlap, or keep the longest, as the option `overlaps` says."""
    clash = next((pair for pair in pairwise(spans) if pair[1].start < pair[0].end), None)
    if clash is None:
        return spans
    if overlaps == "error":
        raise ValueError(
            f"the spans {tuple(clash[0])} and {tuple(clash[1])} overlap. To keep only the longest "
            'of such spans, pass overlaps="longest".'
        )
    kept = []
    taken: set[int] = set()
    for span in sorted(spans, key=lambda span: span.start - span.end):
        if taken.isdisjoint(range(span.start, span.end)):
            taken.update(range(span.start, span.end))
            kept.append(span)
    notes["overlapping"] += len(spans) - len(kept)
    return sorted(kept)
