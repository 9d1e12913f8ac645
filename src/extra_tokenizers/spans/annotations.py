"""Reading gold entities and answers, in the forms that annotation files have."""

import math
import reprlib
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple

from extra_tokenizers.spans import tags
from extra_tokenizers.spans.locating import Locator
from extra_tokenizers.spans.tags import Span, Tag
from extra_tokenizers.utils.containers import as_list

# The keys of a span: ours, and then doccano's, Label Studio's or the pipeline's.
_START_KEYS = ("start", "start_offset")
_END_KEYS = ("end", "end_offset")
_LABEL_KEYS = ("label", "labels", "entity_group")


class Annotation(NamedTuple):
    """A span as a file has it, with the text that it quotes, if any."""

    span: Span
    quoted: str | None


class EntityReader(NamedTuple):
    """Reads one column of entities."""

    known_tags: Mapping[str, Tag]
    labels: list[str]
    """The names of integer tags, unless the column has its own."""
    class_names: list[str] | None
    """The names of the column's `ClassLabel`, for tags or inside spans."""

    def read(
        self,
        entry: object,
        text: str | list[str],
        notes: Counter[str],
        cuts_token: Callable[[int], bool] = lambda _: False,
    ) -> list[Span]:
        """One row's entities in order, from spans or from tags. They may overlap."""
        if entry is None:  # Prodigy leaves the key out.
            notes["no_entry"] += 1
            return []
        items = items_of(entry)
        if are_tags(items):
            return self.read_tags(items, len(text))
        annotations = [found for item in items for found in read_span(item, self.class_names)]
        if not any(quoted for _, quoted in annotations):
            spans = [span for span, _ in annotations]
        elif isinstance(text, str):
            spans = _follow_quotes(annotations, text, cuts_token, notes)
        else:
            spans = _follow_quotes_in_words(annotations, text, notes)
        for start, end, _ in spans:
            if not 0 <= start < end <= len(text):
                raise ValueError(
                    f"the span {start} to {end} is empty, or outside a text of {len(text)}."
                )
        return sorted(spans)

    def read_tags(self, items: list[Any], length: int) -> list[Span]:
        """The entities that a tag for each character or word marks."""
        if len(items) != length:
            raise ValueError(f"there are {len(items)} tags, but the text's length is {length}.")
        names = {item: name_of(item, self.class_names or self.labels) for item in set(items)}
        meanings = self.known_tags
        if not all(name in meanings for name in names.values()):  # They are spelled otherwise.
            parsed = tags.parse([*names.values(), *(self.class_names or ())])
            as_io = {label: ("I", label) for _, label in meanings.values()}
            meanings = {**parsed, **as_io, **meanings}
        return tags.to_spans(meanings[names[item]] for item in items)


@contextmanager
def naming(column: str, row: int) -> Iterator[None]:
    """Put the column and the row in front of a `ValueError`'s message."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{column}, row {row}: {error}") from None


def class_names_in(data: object, column: str | None) -> list[str] | None:
    """The names of the `ClassLabel` in a dataset's column, among tags or as a span's label."""
    feature = (getattr(data, "features", None) or {}).get(column)
    while feature is not None and not hasattr(feature, "names"):
        if isinstance(feature, Mapping):
            feature = _first_value(feature, _LABEL_KEYS)
        elif isinstance(feature, list):
            feature = feature[0]
        else:
            feature = getattr(feature, "feature", None)
    return getattr(feature, "names", None)


def items_of(entry: object) -> list[Any]:
    """A row's spans or tags as a list. `datasets` may hold a list of dicts as a dict of lists."""
    if isinstance(entry, Mapping) and all(as_list(part) is not None for part in entry.values()):
        rows = zip(*entry.values(), strict=True)
        return [dict(zip(entry, values, strict=True)) for values in rows]
    items = as_list(entry)
    if items is None:
        raise ValueError(f"expected a list of spans or of tags, but found {reprlib.repr(entry)}.")
    return items


def are_tags(items: list[Any]) -> bool:
    return bool(items) and isinstance(items[0], str | Integral)


def read_span(item: object, class_names: list[str] | None = None) -> list[Annotation]:
    """A span for each of its labels, from a dict, or from a start, an end, a label and any text.

    >>> read_span([1, 3, "LOC", "重庆"])
    [Annotation(span=Span(start=1, end=3, label='LOC'), quoted='重庆')]
    """
    start = end = label = quoted = None
    if isinstance(item, Mapping):
        fields = item.get("value") or item  # Label Studio's full export nests the span.
        start = _first_value(fields, _START_KEYS)
        end = _first_value(fields, _END_KEYS)
        label = _first_value(fields, _LABEL_KEYS)
        quoted = fields.get("text")
    else:
        values = as_list(item) or []
        if len(values) in (3, 4):
            start, end, label, quoted = [*values, None][:4]

    labels = as_list(label) or [label]
    label_type: Any = (str | Integral) if class_names else str
    has_offsets = isinstance(start, Integral) and isinstance(end, Integral)
    if not (has_offsets and all(isinstance(label, label_type) for label in labels)):
        raise ValueError(
            f"expected a span like {{'start': 0, 'end': 2, 'label': 'LOC'}}, but found {item!r}."
        )
    quoted = quoted.strip() if isinstance(quoted, str) else None
    names = [name_of(label, class_names or []) for label in labels]
    return [Annotation(Span(int(start), int(end), name), quoted or None) for name in names]  # type: ignore[arg-type]


def _first_value(fields: Mapping[str, Any], keys: Sequence[str]) -> Any:
    """Arrow gives None for a key that only other rows have."""
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def name_of(tag: object, names: list[str]) -> str:
    """A tag's name, which an integer gives as an index into `names`."""
    if isinstance(tag, str):
        return tag
    if isinstance(tag, Integral) and 0 <= int(tag) < len(names):
        return names[tag]
    raise ValueError(f"the tag {tag!r} is no name, nor the id of one of the {len(names)} labels.")


def _follow_quotes(
    annotations: list[Annotation], text: str, cuts_token: Callable[[int], bool], notes: Counter[str]
) -> list[Span]:
    """The spans, moved where they do not hold the texts that they quote."""
    locator = Locator(text, cuts_token)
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


def _follow_quotes_in_words(
    annotations: list[Annotation], words: list[str], notes: Counter[str]
) -> list[Span]:
    """The same for spans that count words. A quoted text may or may not have spaces."""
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
    """The span at these offsets. None means that its text occurs nowhere, and it stays."""
    if offsets is None:
        notes["not_found"] += 1
        return span
    notes["moved"] += offsets != (span.start, span.end)
    return Span(*offsets, span.label)


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def without_overlaps(spans: list[Span], overlaps: str, notes: Counter[str]) -> list[Span]:
    """Sorted spans of which none overlap, following the option `overlaps`."""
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


def read_answers(entry: object) -> list[tuple[str, object]]:
    """Each answer's text and its start, if it has one.

    The layout is that of the `squad` dataset, of SQuAD's JSON, or of CMRC's list of strings. A
    blank text is no answer: DuReader marks its unanswerable questions so.

    >>> read_answers([{"text": "重庆", "answer_start": 2}, {"text": ""}, "北京"])
    [('重庆', 2), ('北京', None)]
    """
    answers = []
    for part in _listed(entry):
        fields = part if isinstance(part, Mapping) else {"text": part}
        texts = _listed(fields.get("text"))
        starts = _listed(fields.get("answer_start")) + [None] * len(texts)
        for text, start in zip(texts, starts, strict=False):
            if isinstance(text, Real):  # As CMRC's JSON has for some later answers.
                text = str(text)
            if not isinstance(text, str):
                raise _wrong_answers(entry)
            if text.strip():
                answers.append((text, start))
    return answers


def read_first_answer(entry: object) -> tuple[str, int] | None:
    """The answer that labels are made from, or None if the question has none."""
    answers = read_answers(entry)
    if not answers:
        return None
    text, start = answers[0]
    if not isinstance(start, Real):
        raise _wrong_answers(entry)
    # One such value makes floats of a whole column, so the others must still be read.
    if not math.isfinite(start) or start != math.floor(start):
        raise ValueError(f"answer_start must be a whole number, not {start}.")
    return text, round(float(start))


def _wrong_answers(entry: object) -> ValueError:
    return ValueError(
        "expected {'text': ['重庆'], 'answer_start': [5]}, with empty lists for no answer, but "
        f"found {reprlib.repr(entry)}."
    )


def _listed(value: object) -> list[Any]:
    items = as_list(value)
    return [value] if items is None else items
