"""A checkpoint's own pinyin tables, in any of the layouts that exist."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, Self, TypeAlias

import numpy as np

from extra_tokenizers.checkpoint.contents import SETTINGS, Layout, TokenizerFiles
from extra_tokenizers.checkpoint.files import read_json
from extra_tokenizers.checkpoint.vocabularies import check_id
from extra_tokenizers.pinyin.syllables import WIDTH
from extra_tokenizers.utils.aliases import JsonObject
from extra_tokenizers.utils.ragged import Array, boundaries, lengths_of

NAMES = ("pinyin_map", "pinyin2tensor", "id2pinyin")
SAVED_FILE = "pinyin_tables.json"
LAYOUT = Layout(saved=(SAVED_FILE,), published=tuple(f"config/{name}.json" for name in NAMES))

FoundTable: TypeAlias = tuple[object, str]
"""A table's unchecked content, and where it came from, for errors to name."""


@dataclass(frozen=True, eq=False)
class Tables:
    """The tables that a checkpoint has. The built-in ones stand in for any that is None."""

    alphabet: dict[str, int] | None = None
    spellings: dict[str, list[int]] | None = None
    by_id: tuple[Array, Array] | None = None
    """How many readings each token id has, and all their rows. Arrays are quick to hash."""

    @classmethod
    def parse(cls, found: Mapping[str, FoundTable]) -> Self:
        """Check the tables, which are given by name."""
        parsers = zip(NAMES, (_parse_alphabet, _parse_spellings, _parse_by_id), strict=True)
        tables: list[Any] = []
        for name, parser in parsers:
            content, source = found.get(name, (None, ""))
            try:
                if name in found and not isinstance(content, Mapping):
                    raise ValueError(f"it is a {type(content).__name__}, not an object")
                tables.append(parser(content) if isinstance(content, Mapping) else None)
            except ValueError as error:
                raise ValueError(
                    f"{source}: {name} has the wrong shape: {str(error).rstrip('.')}."
                ) from None
        return cls(*tables)

    def for_another_vocab(self) -> Self:
        """Keep only the tables that do not depend on token ids."""
        return replace(self, by_id=None)

    def to_json(self) -> JsonObject:
        """Return the tables in their published form, by name."""
        content: JsonObject = {}
        if self.alphabet is not None:
            symbols = sorted(self.alphabet, key=self.alphabet.__getitem__)
            content["pinyin_map"] = {"idx2char": symbols, "char2idx": self.alphabet}
        if self.spellings is not None:
            content["pinyin2tensor"] = self.spellings
        if self.by_id is not None:
            bounds = boundaries(self.by_id[0]).tolist()
            rows = self.by_id[1].tolist()
            content["id2pinyin"] = {
                str(index): rows[first:end]
                for index, (first, end) in enumerate(pairwise(bounds))
                if end > first
            }
        return content


def find_tables(files: TokenizerFiles, wanted: Sequence[str]) -> dict[str, FoundTable]:
    """Take the tables from the saved file, `tokenizer_config.json` or `config/`, in that order."""
    source = files.checkpoint.name
    inline = {name: files.settings.pop(name, None) for name in NAMES}
    saved_path = files.find(SAVED_FILE)
    if saved_path:
        saved = read_json(saved_path)
        return {name: (saved[name], str(saved_path)) for name in wanted if name in saved}
    if files.saved_by_us:
        raise OSError(f"{source} lacks {SAVED_FILE}, which was saved with the tokenizer.")

    tables = {}
    for name, filename in zip(NAMES, LAYOUT.published, strict=True):
        if name not in wanted:
            continue
        if inline[name] is not None:
            tables[name] = inline[name], f"{SETTINGS} in {source}"
            continue
        path = files.find(filename)
        if path:
            tables[name] = read_json(path), str(path)
    return tables


def _is_id(value: object) -> bool:
    return type(value) is int and 0 <= value < 128  # Arrow columns hold them as int8.


def _check_row(key: object, row: object) -> list[int]:
    if not (isinstance(row, list | tuple) and len(row) == WIDTH and all(map(_is_id, row))):
        raise ValueError(f"{key!r} needs {WIDTH} ids from 0 to 127, but has {row!r}")
    return list(row)


def _parse_alphabet(table: Mapping[str, object]) -> dict[str, int]:
    ids = table.get("char2idx")
    if not (isinstance(ids, Mapping) and ids and all(map(_is_id, ids.values()))):
        raise ValueError("'char2idx' must map symbols to ids from 0 to 127")
    return dict(ids)


def _parse_spellings(table: Mapping[str, object]) -> dict[str, list[int]]:
    return {syllable: _check_row(syllable, row) for syllable, row in table.items()}


def _parse_by_id(table: Mapping[str, object]) -> tuple[Array, Array]:
    by_id = {}
    for key, rows in table.items():
        if not (str(key).isdecimal() and isinstance(rows, list) and rows):
            raise ValueError(f"{key!r} must be a token id with a list of rows")
        by_id[check_id(int(key), "it")] = [_check_row(key, row) for row in rows]
    ordered = [by_id.get(index, []) for index in range(max(by_id, default=-1) + 1)]
    return lengths_of(ordered), np.array([*chain(*ordered)], np.int8).reshape(-1, WIDTH)
