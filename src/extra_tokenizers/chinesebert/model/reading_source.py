"""Getting a model's reading: from a tokenizer, or from a checkpoint by the rule in `reading.py`."""

import json
import warnings
from typing import NamedTuple

from extra_tokenizers.checkpoint import record
from extra_tokenizers.checkpoint.hub_options import HubOptions
from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.chinesebert import reading as reading_file
from extra_tokenizers.chinesebert.model import adapter_names
from extra_tokenizers.chinesebert.reading import Origin, Reading, SavedReading
from extra_tokenizers.chinesebert.tables import Tables
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.encoding.engine import tokens_by_id
from extra_tokenizers.pinyin import id_tables
from extra_tokenizers.pinyin.id_tables import IdTables
from extra_tokenizers.utils.aliases import FilePath, Options

_TOKENIZER_FILES = ("tokenizer.json", "vocab.txt")


class Found(NamedTuple):
    """A checkpoint's reading."""

    reading: Reading
    tables: IdTables | None
    """None if the reading is outdated."""
    origin: Origin
    saved_mask_id: int | None
    """The mask's id in the reading that the model was saved with, which `config.json` repeats."""


def reading_of(tokenizer: ChineseBertTokenizer) -> Reading:
    """Describe how this tokenizer reads, as it is now."""
    if not isinstance(tokenizer, ChineseBertTokenizer):
        raise TypeError(
            f"The model needs a ChineseBertTokenizer, but got a {type(tokenizer).__name__}. Load "
            "it with ChineseBertTokenizer.from_pretrained."
        )
    added = tokenizer.backend_tokenizer.get_added_tokens_decoder()
    return Reading(
        tokens=tokens_by_id(tokenizer.backend_tokenizer, added),
        special_ids=sorted(index for index, token in added.items() if token.special),
        mask_token_id=tokenizer.mask_token_id,
        readings=tokenizer.readings,
        context=tokenizer.context,
        phrases=json.loads(json.dumps(tokenizer.phrases)),  # As they will be after saving.
        tables=tokenizer._tables.for_another_vocab().to_json(),
        versions=tokenizer._versions(),
    )


def tables_by(tokenizer: ChineseBertTokenizer, reading: Reading) -> IdTables:
    """Build the tables for the reading's tokens, with the tokenizer's dictionaries."""
    return id_tables.build(tokenizer._transcriber, reading["tokens"], reading["special_ids"])


def tables_for(reading: Reading, source: str) -> IdTables:
    """Build the tables for a reading that comes without its tokenizer. Errors name `source`."""
    tokenizer = ChineseBertTokenizer(
        readings=reading["readings"],  # type: ignore[arg-type]
        phrases=reading["phrases"],
        context=reading["context"],  # type: ignore[arg-type]
        _tables=Tables.parse({name: (table, source) for name, table in reading["tables"].items()}),
    )
    record.warn_on_drift(dict(reading), {"versions": tokenizer._versions()}, source)
    return tables_by(tokenizer, reading)


def tokenizer_for_adapter(
    base_name: str, inputs: tuple[object, ...], options: Options
) -> ChineseBertTokenizer:
    """Rebuild the tokenizer that a marked name describes. `pipeline` asks for it by that name."""
    checkpoint, changes = adapter_names.parse(base_name)
    changed = {key: value for key, value in changes.reading.items() if key in reading_file.OPTIONS}
    tokenizer = ChineseBertTokenizer.from_pretrained(checkpoint, *inputs, **changed | options)
    special_ids = changes.reading.get("special_ids", ())
    for index, token in changes.reading.get("tokens", {}).items():
        tokenizer.add_tokens(token, special_tokens=int(index) in special_ids)

    rebuilt = reading_of(tokenizer)
    wanted = adapter_names.with_changes(rebuilt, changes.reading)
    unmatched = set(reading_file.differences(wanted, rebuilt)) - {*reading_file.OPTIONS, "versions"}
    if unmatched or changes.reading == adapter_names.UNKNOWN:
        raise ValueError(
            f"The adapter was trained with another tokenizer than that of {checkpoint}, and its "
            "name cannot rebuild it. Load the one that you saved, and pass it as tokenizer=."
        )
    return tokenizer


def find(name: FilePath, where: HubOptions, vocab_size: int) -> Found:
    """Find how the model in a checkpoint reads.

    Raises OSError or ValueError, with the reason, if the checkpoint does not say.
    """
    checkpoint = Checkpoint.open(name, where)
    saved = _saved_reading(checkpoint)
    has_tokenizer = any(checkpoint.look_up(filename).path for filename in _TOKENIZER_FILES)
    reason = f"{name} has no tokenizer"
    if has_tokenizer and (saved is None or reading_file.tokenizer_decides(saved, checkpoint)):
        tokenizer = _load_tokenizer(name, where)
        reading = reading_of(tokenizer)
        if _fits(reading, saved, vocab_size):
            saved_mask_id = saved.reading["mask_token_id"] if saved else None
            return Found(reading, tables_by(tokenizer, reading), Origin.INHERITED, saved_mask_id)
        reason = f"the tokenizer in {name} has {len(tokenizer):,} of its {vocab_size:,} tokens"
    if saved is None:
        raise ValueError(reason)
    if saved.origin == Origin.OUTDATED:
        return Found(saved.reading, None, saved.origin, saved.reading["mask_token_id"])
    if has_tokenizer:
        warn_if_tokenizer_disagrees(saved.reading, name, where)
    tables = tables_for(saved.reading, str(name))
    return Found(saved.reading, tables, saved.origin, saved.reading["mask_token_id"])


def _saved_reading(checkpoint: Checkpoint) -> SavedReading | None:
    config_path = checkpoint.look_up("config.json").path
    if config_path and not reading_file.may_have_file(checkpoint.json("config.json")):
        return None
    path, unknown = checkpoint.look_up(reading_file.FILENAME)
    if unknown:
        warnings.warn(
            f"{checkpoint.name} is loaded from the cache, which does not know whether it has "
            f"{reading_file.FILENAME}. If it does, the model may read other pinyin than it was "
            "trained with. Load it once while the Hub can be reached.",
            stacklevel=2,
        )
    return reading_file.read(path) if path else None


def _load_tokenizer(name: FilePath, where: HubOptions) -> ChineseBertTokenizer:
    # The readings by id are only for masking, and parsing them would be most of the time.
    return ChineseBertTokenizer.from_pretrained(name, _without_id2pinyin=True, **where)


def _fits(reading: Reading, saved: SavedReading | None, vocab_size: int) -> bool:
    """Whether a tokenizer that reads so can be the one that makes this model's ids."""
    if saved and saved.origin == Origin.OUTDATED and reading["tokens"] == saved.reading["tokens"]:
        return False  # It is the tokenizer from before the resize.
    may_be_rounded_up = vocab_size % 8 == 0
    return len(reading["tokens"]) >= vocab_size or may_be_rounded_up


def warn_if_tokenizer_disagrees(reading: Reading, name: FilePath, where: HubOptions) -> None:
    """Warn if the tokenizer in a folder would give the model other pinyin than it reads itself."""
    try:
        differing = reading_file.differences(reading, reading_of(_load_tokenizer(name, where)))
    except (OSError, ValueError):
        return  # Whoever loads that tokenizer gets the error.
    if differing:
        warnings.warn(
            f"The model in {name} and the tokenizer beside it differ in their "
            f"{' and '.join(differing)}. From input_ids alone the model reads pinyin as it was "
            "saved, but a pipeline with that tokenizer would give it other pinyin_ids. Save the "
            "model's own tokenizer there, or call model.set_tokenizer(tokenizer) and save again.",
            stacklevel=2,
        )
