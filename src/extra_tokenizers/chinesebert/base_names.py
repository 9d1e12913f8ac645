"""The name by which an adapter finds its base model again.

PEFT stores nothing of the base model but its `name_or_path`, and later hands just that to an Auto
class. So where the checkpoint alone would give another model, the name says what differs:

    chinesebert:google-bert/bert-base-chinese                    started from plain BERT
    chinesebert:ShannonAI/ChineseBERT-base#{"context": "none"}   after `set_tokenizer`

A program without this package fails on such a name, and so cannot silently get the wrong model.
"""

import json
from typing import Any, TypeVar

Name = TypeVar("Name")
_MARK = "chinesebert:"


def marked(name: str, changes: dict[str, Any] | None = None) -> str:
    """The name of the ChineseBERT from this checkpoint, with these changes to how it reads."""
    suffix = f"#{json.dumps(changes, ensure_ascii=False)}" if changes else ""
    return f"{_MARK}{name}{suffix}"


def is_marked(name: object) -> bool:
    return isinstance(name, str) and name.startswith(_MARK)


def parse(name: Name) -> tuple[Name | str, dict[str, Any]]:
    """The checkpoint and the changes. A plain name has none.

    >>> parse(marked("a/b", {"context": "none"}))
    ('a/b', {'context': 'none'})
    """
    if not is_marked(name):
        return name, {}
    checkpoint, found, changes = str(name).removeprefix(_MARK).partition("#{")
    return checkpoint, json.loads("{" + changes) if found else {}
