"""The name by which an adapter finds its base model again.

PEFT stores nothing of the base model but its `name_or_path`, and later hands just that to an Auto
class. So where the checkpoint alone would give another model, the name says what differs:

    chinesebert:google-bert/bert-base-chinese                    started from plain BERT
    chinesebert:ShannonAI/ChineseBERT-base#{"context": "none"}   after `set_tokenizer`
    chinesebert:ShannonAI/ChineseBERT-base#{"glyphs": true}      after `draw_glyphs`

A program without this package fails on such a name, and so cannot silently get the wrong model.
"""

import json
from dataclasses import dataclass, field
from typing import TypeVar, cast

from extra_tokenizers.checkpoint.vocabularies import check_id
from extra_tokenizers.chinesebert.reading import Reading, differences
from extra_tokenizers.utils.aliases import JsonObject

Name = TypeVar("Name")
_MARK = "chinesebert:"
_LONGEST_CHANGES = 4000
"""The most characters that a reading's changes may take. PEFT puts the name in a model card too."""
UNKNOWN = {"unknown": True}
"""Stands for changes to a reading that the name does not hold."""


@dataclass(frozen=True)
class Changes:
    """How a model differs from the checkpoint that it was loaded from."""

    reading: JsonObject = field(default_factory=dict)
    """The settings that differ, as `reading_changes` gives them."""
    rows: int | None = None
    """The number of rows of the token table, if it was resized."""
    glyphs: bool = False
    """Whether glyphs were drawn."""

    @property
    def changes_tables(self) -> bool:
        """Whether an adapter has to hold tables of the model. See `adapter_tables.py`."""
        return self.rows is not None or self.glyphs


def marked(checkpoint: str, changes: Changes | None = None) -> str:
    """Name the ChineseBERT that comes from this checkpoint, with these changes."""
    changes = changes or Changes()
    tables = {"rows": changes.rows, "glyphs": changes.glyphs}
    content = changes.reading | {key: value for key, value in tables.items() if value}
    suffix = f"#{json.dumps(content, ensure_ascii=False)}" if content else ""
    return f"{_MARK}{checkpoint}{suffix}"


def is_marked(name: object) -> bool:
    return isinstance(name, str) and name.startswith(_MARK)


def parse(name: Name) -> tuple[Name | str, Changes]:
    """Split a name into the checkpoint and the changes. A plain name has no changes.

    >>> parse(marked("a/b", Changes({"context": "none"}, rows=9)))
    ('a/b', Changes(reading={'context': 'none'}, rows=9, glyphs=False))
    """
    if not is_marked(name):
        return name, Changes()
    checkpoint, has_changes, rest = str(name).removeprefix(_MARK).partition("#{")
    content = json.loads("{" + rest) if has_changes else {}
    rows = content.pop("rows", None)
    glyphs = content.pop("glyphs", False)
    return checkpoint, Changes(content, rows and check_id(rows, "The adapter"), glyphs)


def reading_changes(before: Reading, after: Reading) -> JsonObject:
    """Collect what `with_changes` needs to make `after` of `before`, or `UNKNOWN` if too much."""
    changes: JsonObject = {key: after.get(key) for key in differences(after, before)}
    if "tokens" in changes:
        known = dict(enumerate(before["tokens"]))
        tokens = enumerate(after["tokens"])
        changes["tokens"] = {
            str(index): token for index, token in tokens if token != known.get(index)
        }
        changes["size"] = len(after["tokens"])
    is_short = len(json.dumps(changes, ensure_ascii=False)) <= _LONGEST_CHANGES
    return changes if is_short else UNKNOWN


def with_changes(reading: Reading, changes: JsonObject) -> Reading:
    """Apply the changes that `reading_changes` has collected."""
    changed = dict(reading) | {key: changes[key] for key in changes.keys() & reading.keys()}
    if "tokens" in changes:
        by_id = {str(index): token for index, token in enumerate(reading["tokens"])}
        by_id |= changes["tokens"]
        size = check_id(changes["size"], "The adapter")
        changed["tokens"] = [by_id.get(str(index), "") for index in range(size)]
    return cast(Reading, changed)
