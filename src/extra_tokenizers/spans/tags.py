"""A model's tags, such as `B-LOC`, and the spans that a run of them marks."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from extra_tokenizers.utils.containers import as_list

Tag: TypeAlias = tuple[str, str]
"""A position in an entity (B, I, E, S or O), and the entity's type."""

OUTSIDE = "O"
_USUAL_SPELLING = re.compile("(?P<position>[BIMELSU](?=[-_].)|[BI]$)[-_]?(?P<type>.*)", re.DOTALL)
_OTHER_SPELLINGS = [
    re.compile(pattern, re.DOTALL | re.IGNORECASE)
    for pattern in (
        "(?P<position>[BIMELSU])[-_](?P<type>.+)",  # b-loc
        "(?P<type>.+)[-_](?P<position>[BIMELSU])",  # LOC-B
        "(?P<position>[BIMELSU])(?P<type>)",  # B, I, E, S
    )
]
_SAME_AS = {"M": "I", "L": "E", "U": "S"}  # BMES and BILOU are BIOES by other names.


class Span(NamedTuple):
    """An entity, from `start` up to `end`."""

    start: int
    end: int
    label: str


def parse(names: Iterable[str]) -> dict[str, Tag]:
    """What each of a set of tags means. A type with no position, as in IO, continues an entity.

    >>> parse(["B-LOC", "U_LOC", "LOC", "O"])
    {'B-LOC': ('B', 'LOC'), 'U_LOC': ('S', 'LOC'), 'LOC': ('I', 'LOC'), 'O': ('O', '')}

    An unusual spelling counts only if the other tags support it:

    >>> parse(["e-mail", "b-mail"])["e-mail"], parse(["e-mail", "phone"])["e-mail"]
    (('E', 'mail'), ('I', 'e-mail'))
    """
    tags = {name: (OUTSIDE, "") if name.upper() == OUTSIDE else ("I", name) for name in names}
    inside = [name for name, (position, _) in tags.items() if position != OUTSIDE]
    found = _match(_USUAL_SPELLING, inside)
    for spelling in _OTHER_SPELLINGS:
        matched = _match(spelling, inside)
        positions, types = ({tag[part] for tag in matched.values()} for part in (0, 1))
        has_pair = len(types) < len(matched) and not positions.isdisjoint("BI")
        if len(matched) > len(found) and (len(matched) == len(inside) or has_pair):
            found = matched
    return tags | {name: (_SAME_AS.get(at, at), kind) for name, (at, kind) in found.items()}


def _match(spelling: re.Pattern[str], names: list[str]) -> dict[str, Tag]:
    matches = filter(None, map(spelling.fullmatch, names))
    return {match[0]: (match["position"].upper(), match["type"]) for match in matches}


def continues(previous: Tag, tag: Tag) -> bool:
    """Whether a tag belongs to the entity of the tag before it, as seqeval's default mode reads."""
    return previous[0] in "BI" and tag[0] in "IE" and previous[1] == tag[1]


def to_spans(tags: Iterable[Tag]) -> list[Span]:
    """The entities of a run of tags. A tag that has nothing to continue starts one.

    >>> [tuple(span) for span in to_spans([("B", "x"), ("I", "x"), ("O", ""), ("I", "x")])]
    [(0, 2, 'x'), (3, 4, 'x')]
    """
    spans: list[Span] = []
    previous = OUTSIDE, ""
    for at, tag in enumerate(tags):
        if continues(previous, tag):
            spans[-1] = Span(spans[-1].start, at + 1, tag[1])
        elif tag[0] != OUTSIDE:
            spans.append(Span(at, at + 1, tag[1]))
        previous = tag
    return spans


class Scheme:
    """The tags of a list or of an `id2label`, in the order of their ids."""

    def __init__(self, labels: Any) -> None:
        if isinstance(labels, Mapping):
            by_id = {str(index): name for index, name in labels.items()}
            labels = [by_id.get(str(index)) for index in range(len(by_id))]
        self.names: list[str] = as_list(labels) or []
        are_names = all(isinstance(name, str) for name in self.names)
        self.by_name = parse(self.names) if are_names else {}
        if (OUTSIDE, "") not in self.by_name.values():
            raise ValueError(
                "labels must be a list of tags or an id2label, with 'O' among them, such as "
                f"['O', 'B-LOC', 'I-LOC']. Found {labels!r}."
            )
        self.tags = [self.by_name[name] for name in self.names]
        self._ids = {tag: index for index, tag in enumerate(self.tags)}
        if len(self._ids) < len(self.names):
            raise ValueError(f"labels holds a tag twice: {self.names}.")
        self.outside = self._ids[OUTSIDE, ""]
        self.types = {label for position, label in self.tags if position != OUTSIDE}

    def ids(self, label: str, count: int) -> list[int]:
        """The ids for an entity of so many words, from the tags that its type has.

        >>> Scheme(["O", "B-A", "I-A", "E-A", "S-A"]).ids("A", 4)
        [1, 2, 2, 3]
        >>> Scheme(["O", "I-A", "E-A"]).ids("A", 1)
        [2]
        """
        choices = ["SBEI"] if count == 1 else ["BI", *"I" * (count - 2), "EI"]
        return [self._first_of(positions, label) for positions in choices]

    def _first_of(self, positions: str, label: str) -> int:
        for position in positions:
            if (position, label) in self._ids:
                return self._ids[position, label]
        raise ValueError(f"labels lacks the tag 'I-{label}'.")
