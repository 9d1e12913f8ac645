"""`IdReading`: what a model must know of its tokenizer to read pinyin from ids, and its storage."""

import json
from pathlib import Path
from typing import Any, TypedDict

from extra_tokenizers.checkpoint import record, saving
from extra_tokenizers.checkpoint.files import read_json, write_json
from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.checkpoint.vocabularies import check_id
from extra_tokenizers.chinesebert.tables import Tables
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.encoding.engine import tokens_by_id
from extra_tokenizers.pinyin import id_tables
from extra_tokenizers.pinyin.id_tables import IdTables
from extra_tokenizers.utils.aliases import FilePath

FILENAME = "pinyin_reading.json"
_FORMAT_VERSION = 1
_TOKENIZER_FILES = ("tokenizer.json", "vocab.txt")
_LONGEST_CHANGES = 4000
"""Changes go into a name, which PEFT also puts in a model card."""


class IdReading(TypedDict):
    """Plain data, so that it pickles under any release."""

    tokens: list[str]
    special_ids: list[int]
    mask_token_id: int | None
    readings: Any
    context: Any
    phrases: dict[str, Any]
    tables: dict[str, Any]
    """`pinyin_map` and `pinyin2tensor`, if the checkpoint has its own."""
    versions: dict[str, str]


def of_tokenizer(tokenizer: ChineseBertTokenizer) -> tuple[IdReading, IdTables]:
    """How this tokenizer reads, as it is now."""
    if not isinstance(tokenizer, ChineseBertTokenizer):
        raise TypeError(
            f"The model needs a ChineseBertTokenizer, but got a {type(tokenizer).__name__}. Load "
            "it with ChineseBertTokenizer.from_pretrained."
        )
    added = tokenizer.backend_tokenizer.get_added_tokens_decoder()
    reading = IdReading(
        tokens=tokens_by_id(tokenizer.backend_tokenizer, added),
        special_ids=sorted(index for index, token in added.items() if token.special),
        mask_token_id=tokenizer.mask_token_id,
        readings=tokenizer.readings,
        context=tokenizer.context,
        phrases=json.loads(json.dumps(tokenizer.phrases)),  # As they will be after saving.
        tables=tokenizer._tables.for_another_vocab().to_json(),
        versions=tokenizer._versions(),
    )
    tables = id_tables.build(tokenizer._transcriber, reading["tokens"], reading["special_ids"])
    return reading, tables


def tables_for(reading: IdReading, source: str) -> IdTables:
    """The tables for settings that come without their tokenizer."""
    tokenizer = ChineseBertTokenizer(
        readings=reading["readings"],
        phrases=reading["phrases"],
        context=reading["context"],
        _tables=Tables.parse({name: (table, source) for name, table in reading["tables"].items()}),
    )
    record.warn_on_drift(dict(reading), {"versions": tokenizer._versions()}, source)
    return id_tables.build(tokenizer._transcriber, reading["tokens"], reading["special_ids"])


def find(name: FilePath, where: dict[str, Any], vocab_size: int) -> tuple[IdReading, IdTables]:
    """How the model in a checkpoint reads: by its tokenizer's files, or else by its own.

    Raises OSError or ValueError, with the reason, if neither says.
    """
    checkpoint = Checkpoint.pop_from_options(name, dict(where))
    reason = f"{name} has no tokenizer"
    if any(checkpoint.look_up(filename).path for filename in _TOKENIZER_FILES):
        # The readings by id are only for masking, and parsing them would be most of the time.
        tokenizer = ChineseBertTokenizer.from_pretrained(name, _without_id2pinyin=True, **where)
        may_be_rounded_up = vocab_size % 8 == 0
        if len(tokenizer) >= vocab_size or may_be_rounded_up:
            return of_tokenizer(tokenizer)
        reason = f"the tokenizer in {name} has {len(tokenizer):,} of its {vocab_size:,} tokens"
    path = checkpoint.find(FILENAME)
    if path is None:
        raise ValueError(reason)
    reading = _read(path)
    return reading, tables_for(reading, str(path))


def _read(path: Path) -> IdReading:
    content: Any = read_json(path)
    if content.pop("format_version", None) != _FORMAT_VERSION:
        raise ValueError(f"{path} has a format that is newer than this release reads")
    if content.keys() != IdReading.__annotations__.keys():
        raise ValueError(f"{path} must hold {', '.join(IdReading.__annotations__)}")
    check_id(len(content["tokens"]) - 1, path)
    return content  # type: ignore[no-any-return]


def save(reading: IdReading | None, folder: Path) -> None:
    """Write the file beside the weights, or remove an earlier save's."""
    if reading is None:
        (folder / FILENAME).unlink(missing_ok=True)
        return
    with saving.staging(folder) as staged:
        write_json(staged / FILENAME, {"format_version": _FORMAT_VERSION, **reading})
        (staged / FILENAME).replace(folder / FILENAME)


def changes_between(before: IdReading, after: IdReading) -> dict[str, Any]:
    """What `with_changes` needs to make the second of the first, if that is little enough."""
    changes: dict[str, Any] = {
        key: value for key, value in after.items() if value != before.get(key)
    }
    if "tokens" in changes:
        known = dict(enumerate(before["tokens"]))
        tokens = enumerate(after["tokens"])
        changes["tokens"] = {
            str(index): token for index, token in tokens if token != known.get(index)
        }
        changes["size"] = len(after["tokens"])
    is_short = len(json.dumps(changes, ensure_ascii=False)) <= _LONGEST_CHANGES
    return changes if is_short else {"unknown": True}


def with_changes(reading: IdReading | None, changes: dict[str, Any]) -> IdReading | None:
    """None if the changes were too many to record."""
    if reading is None or "unknown" in changes:
        return None
    changed: Any = reading | {key: changes[key] for key in changes.keys() & reading.keys()}
    if "tokens" in changes:
        by_id = {str(index): token for index, token in enumerate(reading["tokens"])}
        by_id |= changes["tokens"]
        size = check_id(changes["size"], "The adapter")
        changed["tokens"] = [by_id.get(str(index), "") for index in range(size)]
    return changed  # type: ignore[no-any-return]
