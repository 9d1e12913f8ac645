"""Reading gold entities, in the forms that annotation files have.

Training and scoring both read them here, and with no tokenizer, so both make the same repairs.
"""

import reprlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, NamedTuple, get_args

from extra_tokenizers.spans import repairs, tags
from extra_tokenizers.spans.locating import (
    spellings_of,
)
from extra_tokenizers.spans.repairs import Annotation, OffsetUnit
from extra_tokenizers.spans.tags import Span, Tag
from extra_tokenizers.utils.containers import as_list, holds_json

# The keys of a span: ours, and then doccano's, Label Studio's or the pipeline's.
_START_KEYS = ("start", "start_offset")
_END_KEYS = ("end", "end_offset")
_LABEL_KEYS = ("label", "labels", "entity_group")

VERDICT = "answer"
"""Prodigy's column, which says whether the annotator has accepted a row, or a span."""
INTENTS = "cats"
"""A list in doccano's export of intents and slots. In spaCy's data it is a dict."""
TOOL_COLUMNS = (VERDICT, INTENTS)
"""The columns that annotation tools add, and that say how to read a row's entities."""


class ColumnFormat(NamedTuple):
    """What is known of a whole column of entities."""

    name: str = ""
    class_names: list[str] | None = None
    """The names of its `ClassLabel`, for tags or inside spans."""
    is_json: bool = False
    """Whether `datasets` holds it as JSON, in which a label such as "1" becomes a number."""
    offset_unit: OffsetUnit | None = None

    @classmethod
    def of(cls, data: object, name: str, offset_unit: OffsetUnit | None = None) -> "ColumnFormat":
        if offset_unit not in (None, *get_args(OffsetUnit)):
            raise ValueError(
                f"offset_unit must be 'characters', 'utf-16' or 'graphemes', not {offset_unit!r}."
            )
        features: Any = getattr(data, "features", {})
        if features is None:  # A stream, which does not say.
            return cls(name, None, True, offset_unit)
        is_json = name in features and holds_json(features.arrow_schema.field(name).type)
        return cls(name, _class_names_in(features.get(name)), is_json, offset_unit)


def is_rejected(verdict: object) -> bool:
    """Return whether a row or a span is no gold data, by its value under `VERDICT`."""
    return isinstance(verdict, str) and verdict in ("reject", "ignore")


class EntityReader(NamedTuple):
    """Reads one column of entities."""

    known_tags: Mapping[str, Tag]
    labels: list[str]
    """The names of integer tags, unless the column has its own."""
    column: ColumnFormat

    def read(
        self, entry: object, text: str | list[str], notes: Counter[str], intents: object = None
    ) -> list[Span]:
        """Return one row's entities in order, from spans or from tags. They may overlap.

        `intents` is the row's value in the column `INTENTS`, if it has one.
        """
        if entry is None:  # Prodigy leaves the key out.
            notes["no_entry"] += 1
            return []
        items = items_of(entry)
        if are_tags(items):
            return repairs.trimmed(self.read_tags(items, len(text)), text, notes)
        whole_text = text if isinstance(text, str) else " ".join(text)
        annotations = [
            found for item in items for found in read_span(item, self.column, whole_text)
        ]
        if isinstance(text, str):
            if self.column.offset_unit is None and self._is_as_doccano_writes(items, intents):
                repairs.check_units_agree(annotations, text)
            annotations = repairs.in_characters(annotations, text, self.column.offset_unit)
        if not any(quoted for _, quoted in annotations):
            spans = [span for span, _ in annotations]
        elif isinstance(text, str):
            spans = repairs.follow_quotes(annotations, text, notes)
        else:
            spans = repairs.follow_quotes_in_words(annotations, text, notes)
        for start, end, _ in spans:
            if not 0 <= start < end <= len(text):
                raise ValueError(
                    f"the span {start} to {end} is empty, or outside a text of {len(text)}."
                )
        return sorted(repairs.trimmed(spans, text, notes))

    def _is_as_doccano_writes(self, items: list[object], intents: object) -> bool:
        has_own_columns = self.column.name == "label" or as_list(intents) is not None
        return any(
            item.get("start_offset") is not None if isinstance(item, Mapping) else has_own_columns
            for item in items
        )

    def read_tags(self, items: list[Any], length: int) -> list[Span]:
        """Return the entities that a tag for each character or word marks."""
        if len(items) != length:
            raise ValueError(f"there are {len(items)} tags, but the text's length is {length}.")
        names = {item: name_of(item, self.column.class_names or self.labels) for item in set(items)}
        meanings = self.known_tags
        if not all(name in meanings for name in names.values()):  # They are spelled otherwise.
            parsed = tags.parse([*names.values(), *(self.column.class_names or ())])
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


def _class_names_in(feature: Any) -> list[str] | None:
    """Find the names of the `ClassLabel` in a column's feature, in tags or as a span's label."""
    while feature is not None and not hasattr(feature, "names"):
        if isinstance(feature, Mapping):
            feature = _first_value(feature, _LABEL_KEYS)
        elif isinstance(feature, list):
            feature = feature[0]
        else:
            feature = getattr(feature, "feature", None)
    return getattr(feature, "names", None)


def items_of(entry: object) -> list[Any]:
    """List a row's spans or tags. `datasets` may hold a list of dicts as a dict of lists."""
    if isinstance(entry, Mapping) and all(as_list(part) is not None for part in entry.values()):
        rows = zip(*entry.values(), strict=True)
        return [dict(zip(entry, values, strict=True)) for values in rows]
    items = as_list(entry)
    if items is None:
        raise ValueError(f"expected a list of spans or of tags, but found {reprlib.repr(entry)}.")
    return items


def are_tags(items: list[Any]) -> bool:
    return bool(items) and isinstance(items[0], str | Integral)


def read_span(item: object, column: ColumnFormat, text: str = "") -> list[Annotation]:
    """Read a dict, or a start, an end, a label and any text. Each label gives one span.

    >>> read_span([1, 3, "LOC", "重庆"], ColumnFormat())
    [Annotation(span=Span(start=1, end=3, label='LOC'), quoted='重庆')]
    """
    start = end = label = quoted = None
    if isinstance(item, Mapping):
        value = item.get("value")  # Label Studio's full export nests the span there.
        fields = value if isinstance(value, Mapping) else item
        start = _first_value(fields, _START_KEYS)
        end = _first_value(fields, _END_KEYS)
        if is_rejected(item.get(VERDICT)):
            return []
        if _is_other_result(item, marks_text=start is not None and end is not None):
            return []
        label = _first_value(fields, _LABEL_KEYS)
        if label is None:
            label = _last_names(fields.get("taxonomy"))
        quoted = _first_value(fields, ("text", "value"))
    else:
        values = as_list(item) or []
        if len(values) in (3, 4):
            start, end, label, quoted = [*values, None][:4]

    labels = as_list(label) or [label]
    if column.is_json and not column.class_names:
        labels = [spellings_of(each, "")[0] if isinstance(each, Real) else each for each in labels]
    label_type: Any = (str | Integral) if column.class_names else str
    has_offsets = isinstance(start, Integral) and isinstance(end, Integral)
    if not (has_offsets and all(isinstance(label, label_type) for label in labels)):
        raise ValueError(
            f"expected a span like {{'start': 0, 'end': 2, 'label': 'LOC'}}, but found {item!r}."
        )
    quoted = _as_in_text(quoted, text, start)
    names = [name_of(label, column.class_names or []) for label in labels]
    return [Annotation(Span(int(start), int(end), name), quoted) for name in names]  # type: ignore[arg-type]


def _is_other_result(item: Mapping[str, Any], marks_text: bool) -> bool:
    """Return whether this is one of Label Studio's results that is no span, such as a relation.

    One that marks some text, in a way that we cannot read, is refused.
    """
    if not (isinstance(item.get("value"), Mapping) or item.get("from_id")):
        return False
    kind = str(item.get("type") or "labels")
    if kind.endswith("labels") or (kind == "taxonomy" and marks_text):
        return False
    if marks_text:
        raise ValueError(
            f"a Label Studio result of the type {kind!r} has a start and an end, but only the "
            "types 'labels' and 'taxonomy' can be read as entities. Remove such results, or give "
            "them one of those types."
        )
    return True


def _last_names(taxonomy: object) -> list[object]:
    """Return the last name of each path that was chosen in a Label Studio taxonomy.

    >>> _last_names([["Place", "City"], ["Team"]])
    ['City', 'Team']
    """
    paths = [as_list(path) for path in as_list(taxonomy) or ()]
    return [path[-1] if path else None for path in paths]


def _as_in_text(quoted: object, text: str, start: object) -> str | None:
    """Return the text that a span quotes, without the changes that tools make to it."""
    if isinstance(quoted, Real):
        return spellings_of(quoted, text, start)[0]
    if not isinstance(quoted, str):
        return None
    if "\\n" in quoted and quoted not in text:  # Label Studio writes that for CR, and for LF.
        if "\r\n" in text:
            quoted = quoted.replace("\\n\\n", "\r\n")
        quoted = quoted.replace("\\n", "\n")
    return quoted.strip() or None


def _first_value(fields: Mapping[str, Any], keys: Sequence[str]) -> Any:
    """Arrow gives None for a key that only other rows have."""
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def name_of(tag: object, names: list[str]) -> str:
    """Return a tag's name, which an integer gives as an index into `names`."""
    if isinstance(tag, str):
        return tag
    if isinstance(tag, Integral) and 0 <= int(tag) < len(names):
        return names[tag]
    raise ValueError(f"the tag {tag!r} is no name, nor the id of one of the {len(names)} labels.")
