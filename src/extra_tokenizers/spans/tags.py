"""A model's tags, such as `B-LOC`, and the spans that a run of them marks."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from extra_tokenizers.containers import as_list

OUTSIDE = "O"
_PREFIXED = re.compile("([BIMELSU])[-_](.+)", re.DOTALL)
_SAME_AS = {"M": "I", "L": "E", "U": "S"}  # BMES and BILOU are BIOES by other names.


class Span(NamedTuple):
    """An entity, from `start` up to `end`."""

    start: int
    end: int
    label: str


def split(tag: str) -> tuple[str, str]:
    """A tag's place in its entity, and its type. A bare type continues an entity.

    >>> split("B-LOC"), split("U_LOC"), split("LOC"), split("O")
    (('B', 'LOC'), ('S', 'LOC'), ('I', 'LOC'), ('O', ''))
    """
    if match := _PREFIXED.fullmatch(tag):
        return _SAME_AS.get(match[1], match[1]), match[2]
    return (OUTSIDE, "") if tag == OUTSIDE else (tag, "") if tag in ("B", "I") else ("I", tag)


def to_spans(tags: Iterable[tuple[str, str]]) -> list[Span]:
    """The entities of split tags. A tag that has nothing to continue starts one.

    >>> [tuple(span) for span in to_spans(map(split, ["B-A", "I-A", "O", "I-A", "S-B"]))]
    [(0, 2, 'A'), (3, 4, 'A'), (4, 5, 'B')]
    """
    spans: list[Span] = []
    is_open = False
    for at, (place, label) in enumerate(tags):
        if place in "IE" and is_open and spans[-1].label == label:
            spans[-1] = Span(spans[-1].start, at + 1, label)
        elif place != OUTSIDE:
            spans.append(Span(at, at + 1, label))
        is_open = place in "BI"
    return spans


class Scheme:
    """The tags of a list or of an `id2label`, in the order of their ids."""

    def __init__(self, labels: Any) -> None:
        if isinstance(labels, Mapping):
            by_id = {str(index): name for index, name in labels.items()}
            labels = [by_id.get(str(index)) for index in range(len(by_id))]
        names = as_list(labels) or []
        if OUTSIDE not in names or not all(isinstance(name, str) for name in names):
            raise ValueError(
                "labels must be a list of tags or an id2label, with 'O' among them, such as "
                f"['O', 'B-LOC', 'I-LOC']. Found {labels!r}."
            )
        self.names: list[str] = names
        self.tags = [*map(split, names)]
        self._ids = {tag: index for index, tag in enumerate(self.tags)}
        if len(self._ids) < len(names):
            raise ValueError(f"labels holds a tag twice: {names}.")
        self.outside = names.index(OUTSIDE)
        self.types = {label for place, label in self.tags if place != OUTSIDE}
        places = {place for place, _ in self.tags}
        self._first, self._last = ("B" if "B" in places else "I"), ("E" if "E" in places else "I")
        self._alone = "S" if "S" in places else self._first

    def ids(self, label: str, count: int) -> list[int]:
        """The ids for an entity of so many words. A `KeyError` holds the tag that is lacking.

        >>> Scheme(["O", "B-A", "I-A", "E-A", "S-A"]).ids("A", 4)
        [1, 2, 2, 3]
        """
        places = self._alone if count == 1 else self._first + "I" * (count - 2) + self._last
        return [self._ids[place, label] for place in places]
