"""Reading gold entities and answers, in the forms that annotation files have."""

import reprlib
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate, pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple

from extra_tokenizers.spans import tags
from extra_tokenizers.spans.locating import locate
from extra_tokenizers.spans.tags import Span, Tag
from extra_tokenizers.utils.containers import as_list


class EntityReader(NamedTuple):
    """Reads one column of entities."""

    known_tags: Mapping[str, Tag]
    labels: list[str]
    """The names of integer tags, unless the column has its own."""
    class_names: list[str] | None
    """The names of the column's `ClassLabel`, for tags or inside spans."""

    def read(
        self,
        entry: Any,
        text: Any,
        notes: Counter[str],
        cuts_token: Callable[[int], bool] = lambda at: False,
    ) -> list[Span]:
        """One row's entities in order, from spans or from tags. They may overlap."""
        items = items_of(entry)
        if items and isinstance(items[0], str | Integral):
            return self._read_tags(items, len(text))
        spans = []
        for item in items:
            span = read_span(item, self.class_names)
            quoted = item.get("text") if isinstance(item, Mapping) else None
            if isinstance(quoted, str) and quoted.strip():
                found = _follow_quote(span, quoted.strip(), text, cuts_token)
                notes["not_found" if found is None else "moved"] += found != span
                span = found or span
            if not 0 <= span.start < span.end <= len(text):
                raise ValueError(
                    f"the span {span.start} to {span.end} is empty, or outside a text of "
                    f"{len(text)}."
                )
            spans.append(span)
        return sorted(spans)

    def _read_tags(self, items: list[Any], length: int) -> list[Span]:
        if len(items) != length:
            raise ValueError(f"there are {len(items)} tags, but the text's length is {length}.")
        names = {item: _name_of(item, self.class_names or self.labels) for item in {*items}}
        meanings = self.known_tags
        if not all(name in meanings for name in names.values()):
            meanings = {**tags.parse([*names.values(), *(self.class_names or ())]), **meanings}
        return tags.to_spans(meanings[names[item]] for item in items)


@contextmanager
def naming(column: str, row: int) -> Iterator[None]:
    """Put the column and the row in front of a `ValueError`'s message."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{column}, row {row}: {error}") from None


def class_names_of(feature: Any) -> list[str] | None:
    """The names of the `ClassLabel` in a dataset's feature, among tags or as a span's `label`."""
    if isinstance(feature, Mapping):
        return class_names_of(feature.get("label"))
    if isinstance(feature, list):
        return class_names_of(feature[0])
    if hasattr(feature, "feature"):
        return class_names_of(feature.feature)
    return getattr(feature, "names", None)


def items_of(entry: Any) -> list[Any]:
    """A row's spans or tags as a list. `datasets` may hold a list of dicts as a dict of lists."""
    if isinstance(entry, Mapping) and all(as_list(each) is not None for each in entry.values()):
        return [dict(zip(entry, each, strict=True)) for each in zip(*entry.values(), strict=True)]
    items = as_list(entry)
    if items is None:
        raise ValueError(f"expected a list of spans or of tags, but found {reprlib.repr(entry)}.")
    return items


def read_span(item: Any, class_names: list[str] | None = None) -> Span:
    """A span from a dict, or from a triple of its start, end and label."""
    values: list[Any]
    values = [*map(item.get, Span._fields)] if isinstance(item, Mapping) else as_list(item) or []
    kinds: Any = Integral, Integral, (str | Integral) if class_names else str
    if len(values) != 3 or not all(map(isinstance, values, kinds)):
        raise ValueError(
            f"expected a span like {{'start': 0, 'end': 2, 'label': 'LOC'}}, but found {item!r}."
        )
    return Span(int(values[0]), int(values[1]), _name_of(values[2], class_names or []))


def _name_of(tag: Any, names: list[str]) -> str:
    if isinstance(tag, str):
        return tag
    if isinstance(tag, Integral) and 0 <= int(tag) < len(names):
        return names[tag]
    raise ValueError(f"the tag {tag!r} is no name, nor the id of one of the {len(names)} labels.")


def _follow_quote(
    span: Span, quoted: str, text: Any, cuts_token: Callable[[int], bool]
) -> Span | None:
    """The span, moved if it does not hold the text that it quotes. None if that occurs nowhere."""
    own = text[span.start : span.end] if 0 <= span.start < span.end <= len(text) else ""
    if isinstance(text, str):
        if own.strip() == quoted:
            return span
        start = locate(text, quoted, span.start, cuts_token)
        return None if start is None else Span(start, start + len(quoted), span.label)
    # In a list of words the span counts words, and its text may or may not have spaces.
    if _without_spaces("".join(own)) == (quoted := _without_spaces(quoted)):
        return span
    words = [*map(_without_spaces, text)]
    bounds = [*accumulate(map(len, words), initial=0)]
    given = bounds[min(span.start, len(words))] if span.start >= 0 else -1
    edges = {*bounds}
    start = locate("".join(words), quoted, given, lambda at: at not in edges)
    if start is None:
        return None
    return Span(bisect_right(bounds, start) - 1, bisect_left(bounds, start + len(quoted)), span[2])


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
    taken = set[int]()
    for span in sorted(spans, key=lambda span: span.start - span.end):
        if taken.isdisjoint(range(span.start, span.end)):
            taken.update(range(span.start, span.end))
            kept.append(span)
    notes["overlapping"] += len(spans) - len(kept)
    return sorted(kept)


def read_answers(entry: Any, needs_start: bool) -> list[tuple[str, Any]]:
    """Each answer's text and start, in the layout of the `squad` dataset or of SQuAD's JSON.

    A blank text is no answer: DuReader marks its unanswerable questions so.

    >>> read_answers([{"text": "重庆", "answer_start": 2}, {"text": ""}], False)
    [('重庆', 2)]
    """
    parts = as_list(entry)
    answers = []
    for part in [entry] if parts is None else parts:
        values = part if isinstance(part, Mapping) else {}
        texts, starts = (_listed(values.get(key)) for key in ("text", "answer_start"))
        for text, start in zip(texts, [*starts, *[None] * len(texts)], strict=False):
            # JSON may hold a number, as CMRC's does for some later answers.
            answers.append((str(text) if isinstance(text, Real) else text, start))
    answers = [each for each in answers if not isinstance(each[0], str) or each[0].strip()]
    lacks_start = needs_start and answers and not isinstance(answers[0][1], Integral)
    if lacks_start or not all(isinstance(text, str) for text, _ in answers):
        raise ValueError(
            "expected {'text': ['重庆'], 'answer_start': [5]}, with empty lists for no answer, but "
            f"found {reprlib.repr(entry)}."
        )
    return answers


def _listed(value: Any) -> list[Any]:
    items = as_list(value)
    return [value] if items is None else items
