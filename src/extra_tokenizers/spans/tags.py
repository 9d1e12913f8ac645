"""A model's tags, such as `B-LOC`, and the spans that a run of them marks."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

from extra_tokenizers.utils.containers import as_list

Tag: TypeAlias = tuple[str, str]
"""A position in an entity (B, I, E, S or O), and the entity's type."""
Labels: TypeAlias = Sequence[str] | Mapping[int, str] | Mapping[str, str]
"""The tags in the order of their ids, or a model's `id2label`."""

OUTSIDE = "O"
_FLAGS = re.DOTALL | re.IGNORECASE
_SPELLINGS = [
    re.compile("(?P<position>[BIMELSU](?=[-_].)|[BI]$)[-_]?(?P<type>.*)", re.DOTALL),  # B-LOC
    re.compile("(?P<position>[BIMELSU])[-_](?P<type>.+)", _FLAGS),  # b-loc
    re.compile("(?P<type>.+)[-_](?P<position>[BIMELSU])", _FLAGS),  # LOC-B
    re.compile("(?P<position>[BIMELSU])(?P<type>)", _FLAGS),  # B, I, E, S
]
_MARKER = re.compile(r"\[.*\]|<.*>|X|PAD")
"""Labels for padding, special tokens and later pieces, which mark no entity."""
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

    A spelling counts only if the other tags support it:

    >>> parse(["E-MAIL", "B-MAIL"])["E-MAIL"], parse(["E-MAIL", "PHONE"])["E-MAIL"]
    (('E', 'MAIL'), ('I', 'E-MAIL'))
    """
    tags = {name: (OUTSIDE, "") if name.upper() == OUTSIDE else ("I", name) for name in names}
    inside = [name for name, (position, _) in tags.items() if position != OUTSIDE]
    best: dict[str, Tag] = {}
    for spelling in _SPELLINGS:
        matched = _match(spelling, inside)
        if len(matched) > len(best) and _is_supported(matched, inside):
            best = matched
    for name, (position, entity_type) in best.items():
        tags[name] = _SAME_AS.get(position, position), entity_type
    for name in inside:
        # Among bare type names, X may be one too.
        if name not in best and _MARKER.fullmatch(name) and (best or not name.isalpha()):
            tags[name] = OUTSIDE, ""
    return tags


def _is_supported(matched: dict[str, Tag], names: list[str]) -> bool:
    """Whether a spelling fits all the real tags, or gives some type several positions."""
    if all(name in matched or _MARKER.fullmatch(name) for name in names):
        return True
    positions = {position for position, _ in matched.values()}
    types = {entity_type for _, entity_type in matched.values()}
    return len(types) < len(matched) and not positions.isdisjoint("BI")


def _match(spelling: re.Pattern[str], names: list[str]) -> dict[str, Tag]:
    matches = filter(None, map(spelling.fullmatch, names))
    return {match[0]: (match["position"].upper(), match["type"]) for match in matches}


def continues(previous: Tag, tag: Tag) -> bool:
    """Whether a tag belongs to the entity of the tag before it, as seqeval's default mode reads."""
    return previous[0] in "BI" and tag[0] in "IE" and previous[1] == tag[1]


def to_spans(tags: Iterable[Tag], breaks: Container[int] = ()) -> list[Span]:
    """The entities of a run of tags. A tag that has nothing to continue starts one.

    So does a tag whose index is among the `breaks`.

    >>> [tuple(span) for span in to_spans([("B", "x"), ("I", "x"), ("O", ""), ("I", "x")])]
    [(0, 2, 'x'), (3, 4, 'x')]
    """
    spans: list[Span] = []
    previous = OUTSIDE, ""
    for index, tag in enumerate(tags):
        position, entity_type = tag
        if continues(previous, tag) and index not in breaks:
            spans[-1] = Span(spans[-1].start, index + 1, entity_type)
        elif position != OUTSIDE:
            spans.append(Span(index, index + 1, entity_type))
        previous = tag
    return spans


class Roles(NamedTuple):
    """The ids with which one type's entities are written. None where the labels lack such a tag."""

    alone: int | None
    first: int | None
    middle: int | None
    last: int | None


class Scheme:
    """The tags of a list or of an `id2label`, in the order of their ids."""

    def __init__(self, labels: Labels) -> None:
        self.names = _names_in_order(labels)
        are_names = all(isinstance(name, str) for name in self.names)
        self.by_name = parse(self.names) if are_names else {}
        if not (are_names and OUTSIDE in map(str.upper, self.names)):
            raise ValueError(
                "labels must be a list of tags or an id2label, with 'O' among them, such as "
                f"['O', 'B-LOC', 'I-LOC']. Found {labels!r}."
            )
        self.tags = [self.by_name[name] for name in self.names]
        real_ids = [
            index
            for index, name in enumerate(self.names)
            if self.tags[index][0] != OUTSIDE or name.upper() == OUTSIDE  # Not [PAD] and the like.
        ]
        self.id_of = {self.tags[index]: index for index in real_ids}
        if len(self.id_of) < len(real_ids):
            raise ValueError(f"labels holds a tag twice: {self.names}.")
        self.outside = self.id_of[OUTSIDE, ""]
        # A type that lacks a tag gets the nearest one that decodes to the same entity.
        self.roles = {
            label: Roles(*(self._first_of(choices, label) for choices in ("SBEI", "BI", "I", "EI")))
            for position, label in self.tags
            if position != OUTSIDE
        }

    def ids(self, label: str, count: int) -> list[int] | None:
        """The ids for an entity of so many words. None if its type lacks a tag for that.

        >>> Scheme(["O", "B-A", "I-A", "E-A", "S-A"]).ids("A", 4)
        [1, 2, 2, 3]
        >>> Scheme(["O", "I-A", "E-A"]).ids("A", 1)
        [2]
        """
        roles = self.roles[label]
        if count == 1:
            ids = [roles.alone]
        else:
            ids = [roles.first, *[roles.middle] * (count - 2), roles.last]
        return None if None in ids else ids  # type: ignore[return-value]

    def continuation(self, tag_id: int) -> int:
        """The id for the later pieces of a word with this tag: I after B, or else the same."""
        position, label = self.tags[tag_id]
        return self.id_of.get(("I", label), tag_id) if position == "B" else tag_id

    def _first_of(self, positions: str, label: str) -> int | None:
        for position in positions:
            if (position, label) in self.id_of:
                return self.id_of[position, label]
        return None


def _names_in_order(labels: Labels) -> list[Any]:
    if not isinstance(labels, Mapping):
        return as_list(labels) or []
    if labels and all(isinstance(value, Integral) for value in labels.values()):
        raise ValueError(
            "labels maps names to ids, as label2id does. Pass the model's id2label, or a list."
        )
    by_id = {str(index): name for index, name in labels.items()}  # JSON makes strings of ids.
    return [by_id.get(str(index)) for index in range(len(by_id))]
