"""How a model reads pinyin from ids: the settings, their file, and the rule for which ones count.

A model's folder can say it twice, in `pinyin_reading.json` and in a tokenizer's files. The rule:

1. A reading that the user chose with `set_tokenizer` wins.
2. A reading that the model only inherited yields to a `ChineseBertTokenizer` saved beside it.
3. A stock tokenizer's files never decide a reading. A `ChineseBertTokenizer` that is loaded from
   them takes the model's.

An adapter has its base's reading, with the changes that `model/adapter_names.py` describes.
"""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Literal, TypedDict, cast

from extra_tokenizers.checkpoint import record, saving
from extra_tokenizers.checkpoint.contents import SETTINGS
from extra_tokenizers.checkpoint.files import read_json, write_json
from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.checkpoint.vocabularies import check_id
from extra_tokenizers.chinesebert.tables import SAVED_FILE
from extra_tokenizers.utils.aliases import JsonObject

FILENAME = "pinyin_reading.json"
_FORMAT_VERSION = 2
OPTIONS: tuple[Literal["readings", "context", "phrases"], ...] = ("readings", "context", "phrases")
"""The options of the tokenizer that are part of a reading."""


class Reading(TypedDict):
    """What a model must know of its tokenizer. It is plain data, which any release can unpickle."""

    tokens: list[str]
    """The token of each id."""
    special_ids: list[int]
    mask_token_id: int | None
    readings: str
    context: str
    phrases: dict[str, str | list[str]]
    tables: JsonObject
    """`pinyin_map` and `pinyin2tensor`, if the checkpoint has its own."""
    versions: dict[str, str]
    """pypinyin's version and a digest of its dictionaries, if `readings` follows that library."""


class Origin(StrEnum):
    """How a model came by its reading."""

    CHOSEN = "chosen"
    """The user called `set_tokenizer`."""
    INHERITED = "inherited"
    """It came with the checkpoint that the model was loaded from."""
    OUTDATED = "outdated"
    """The model has since been resized for another vocabulary, so it cannot read."""


@dataclass(frozen=True)
class SavedReading:
    """The content of `pinyin_reading.json`."""

    reading: Reading
    origin: Origin
    format_version: int = _FORMAT_VERSION


def tokenizer_decides(saved: SavedReading, checkpoint: Checkpoint) -> bool:
    """Apply the rule: whether the model reads as the tokenizer's files say, and not as it saved."""
    return saved.origin != Origin.CHOSEN and tokenizer_has_own_reading(saved, checkpoint)


def tokenizer_has_own_reading(saved: SavedReading, checkpoint: Checkpoint) -> bool:
    """Whether the tokenizer's files say how to read. If not, the tokenizer follows the model."""
    settings = checkpoint.json(SETTINGS)
    if saved.format_version == 1:  # With that format, any tokenizer that could be loaded decided.
        return not record.is_copied(settings) or checkpoint.find(SAVED_FILE) is not None
    return record.is_own(settings)


def may_have_file(config: JsonObject) -> bool:
    """Whether a folder with this `config.json` was saved by one of our models.

    The published checkpoints say `bert`. So does a plain BERT that was saved over one of ours, and
    which the file left behind there does not describe.
    """
    return config.get("model_type") not in (None, "bert")


def read(path: Path) -> SavedReading:
    """Read `pinyin_reading.json`. Format 1 has no origin, and counts as inherited."""
    content = read_json(path)
    format_version = content.pop("format_version", None)
    if format_version not in (1, _FORMAT_VERSION):
        raise ValueError(f"{path} has a format that is newer than this release reads.")
    origin = content.pop("origin", Origin.INHERITED if format_version == 1 else None)
    if origin not in list(Origin) or content.keys() != Reading.__annotations__.keys():
        raise ValueError(f"{path} must hold origin, {', '.join(Reading.__annotations__)}.")
    check_id(len(content["tokens"]) - 1, path)
    return SavedReading(cast(Reading, content), Origin(origin), format_version)


def write(saved: SavedReading | None, folder: Path) -> None:
    """Write the file beside the weights. If there is no reading, remove an earlier save's file."""
    if saved is None:
        (folder / FILENAME).unlink(missing_ok=True)
        return
    content = {"format_version": _FORMAT_VERSION, "origin": saved.origin, **saved.reading}
    with saving.staging(folder) as staged:
        write_json(staged / FILENAME, content)
        (staged / FILENAME).replace(folder / FILENAME)


def differences(first: Reading, second: Reading) -> list[str]:
    """Name the settings in which two readings differ."""
    return [key for key, value in first.items() if value != second.get(key)]
