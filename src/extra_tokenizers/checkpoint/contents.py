"""The files that every tokenizer has, checked and tidied before transformers sees them."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from transformers.tokenization_utils_base import LARGE_INTEGER

from extra_tokenizers.checkpoint.files import read_json, read_verbatim, write_json
from extra_tokenizers.checkpoint.record import (
    FILES,
    RECORD,
    check_checksum,
    check_record,
    is_copied,
)
from extra_tokenizers.checkpoint.source import Checkpoint, Lookup
from extra_tokenizers.checkpoint.vocabularies import check_vocab
from extra_tokenizers.utils.aliases import JsonObject, Options
from extra_tokenizers.validation.options import near_misses

SETTINGS = "tokenizer_config.json"
BACKEND = "tokenizer.json"
TEMPLATE = "chat_template.jinja"
TEMPLATES = "additional_chat_templates/*.jinja"
LEGACY_FILES = ("special_tokens_map.json", "added_tokens.json")
"""transformers 5 reads these, and prefers them, but no longer writes them."""

# A checkpoint may not name files outside itself, nor pass arguments that are not settings.
_NOT_SETTINGS = {"init_inputs", "fast_tokenizer_files", "vocab", "merges", "tokenizer_object"}
_LENGTHS = (
    "model_max_length",
    "max_len",
    "max_text_length",
    "max_text_chars",
    "max_position_embeddings",
)
_SWITCHES = (
    "add_prefix_space",
    "do_lower_case",
    "join_han",
    "normalize_text",
    "split_special_tokens",
    "strip_accents",
    "tokenize_chinese_chars",
    "trim_offsets",
)


class Layout(NamedTuple):
    """The files, beyond transformers', by which one kind of tokenizer's checkpoints differ."""

    saved: tuple[str, ...] = ()
    """The files that this package always saves, and nobody else does."""
    published: tuple[str, ...] = ()
    """The files that the authors publish together, without a `tokenizer_config.json`."""


@dataclass
class TokenizerFiles:
    """The contents of a checkpoint's tokenizer files.

    Fetch the vocabulary last. If the Hub then fails halfway through a load, the files in the cache
    cannot be mistaken for a whole tokenizer when they are next loaded offline.
    """

    checkpoint: Checkpoint
    layout: Layout
    settings: JsonObject = field(default_factory=dict)
    """The content of `tokenizer_config.json`."""
    config: JsonObject = field(default_factory=dict)
    """The content of the model's `config.json`."""
    backend_file: Path | None = None
    """`tokenizer.json`. As in transformers, it overrides separate vocabulary files."""
    backend: JsonObject = field(default_factory=dict)
    """The content of `tokenizer.json`, once `read_backend` has run."""
    look_for_backend: bool = True
    saved_by_stock: bool = False
    """Whether a stock class saved the files, having loaded them from one of our folders."""
    _lookups: dict[str, Lookup] = field(default_factory=dict)
    _legacy: dict[str, JsonObject] = field(default_factory=dict)
    _templates: dict[str, str] = field(default_factory=dict)

    def read_settings(self, options: Collection[str]) -> None:
        """Read the files that every tokenizer has, except `tokenizer.json`.

        A setting whose name looks like a misspelling of one of the `options` gives a warning.
        """
        name = self.checkpoint.name
        settings_path = self.find(SETTINGS)
        self.settings = {
            key: value
            for key, value in _read_settings(settings_path, name).items()
            if key not in _NOT_SETTINGS and not key.endswith("_file")
        }
        self._check_record()
        for key, meant in near_misses(self.settings, options).items():
            del self.settings[key]
            warnings.warn(
                f"{SETTINGS} in {name}: {key!r} is ignored. Is it {meant!r}?", stacklevel=3
            )
        self.config = _read_settings(self.find("config.json"), name)
        if not self.saved_by_us:
            for filename in LEGACY_FILES:
                path = self.find(filename)
                self._legacy[filename] = read_json(path) if path else {}
        for filename in self._template_names(settings_path):
            path = self.find(filename)
            if path:
                self._templates[filename] = read_verbatim(path)

    def read_record(self) -> None:
        """Read only the settings. If this package saved them, check the files saved with them."""
        settings_path = self.find(SETTINGS)
        self.settings = read_json(settings_path) if settings_path else {}
        self._check_record()
        if self.checksums:
            for filename in (BACKEND, *self._template_names(settings_path)):
                self.find(filename)

    def _check_record(self) -> None:
        if is_copied(self.settings):
            del self.settings[RECORD]
            self.saved_by_stock = True
        if self.saved_by_us:
            check_record(self.settings[RECORD], f"{SETTINGS} in {self.checkpoint.name}")

    def _template_names(self, settings_path: Path | None) -> list[str]:
        """Return the names of the chat templates to look for.

        Pushing to the Hub deletes no old template, so the record's list counts if there is one.
        """
        if self.checksums is None:
            return [TEMPLATE, *self.checkpoint.glob(TEMPLATES, beside=settings_path)]
        names = [name for name in self.checksums if name == TEMPLATE or _is_template(name)]
        if self.checkpoint.is_local:  # One may have been added by hand.
            names += self.checkpoint.glob(TEMPLATE)
        return names

    @property
    def saved_by_us(self) -> bool:
        return RECORD in self.settings

    @property
    def record(self) -> JsonObject:
        """The record that this package saved in the settings. It is empty if there is none."""
        record: JsonObject = self.settings.get(RECORD, {})
        return record

    @property
    def checksums(self) -> dict[str, str] | None:
        """The checksums of the files that were saved with the settings, if the record has them."""
        return self.record.get(FILES)

    def find(self, filename: str) -> Path | None:
        """Return a file's path, after checking its checksum, or None if there is no such file.

        If the Hub cannot be reached and the cache does not know the file, `_if_unknown` decides.
        """
        path, unknown = self._look_up(filename)
        if unknown and self._if_unknown(filename) == "refuse":
            raise unknown
        expected_checksum = (self.checksums or {}).get(filename)
        if expected_checksum and path is None:
            raise OSError(
                f"{self.checkpoint.name} lacks {filename}, which was saved with the tokenizer."
            )
        if expected_checksum and path:
            check_checksum(path, expected_checksum)
        return path

    def _look_up(self, filename: str) -> Lookup:
        if filename not in self._lookups:
            self._lookups[filename] = self.checkpoint.look_up(filename)
        return self._lookups[filename]

    def _if_unknown(self, filename: str) -> Literal["refuse", "warn", "ignore"]:
        """Decide what to do when neither the Hub nor the cache can say whether a file exists.

        Refuse if the other files suggest that it exists. Otherwise take it as absent, and warn if
        it could have changed the output. `require` does not ask this, and always refuses.
        """
        at_hand = self.checkpoint.at_hand
        is_ours = filename in (BACKEND, *self.layout.saved)
        if self.saved_by_us:
            return "refuse" if is_ours or filename in (self.checksums or {}) else "ignore"
        has_published_files = any(map(at_hand, self.layout.published))
        if filename == SETTINGS:
            was_saved_beside = any(map(at_hand, (BACKEND, *self.layout.saved)))
            is_usual = self.checkpoint.is_offline and not has_published_files
            return "refuse" if was_saved_beside or is_usual else "warn"
        if filename in self.layout.published and has_published_files:
            return "refuse"
        if filename in (TEMPLATE, *self.layout.saved):
            return "ignore"
        if filename in LEGACY_FILES and self.backend:  # `tokenizer.json` has the added tokens.
            return "ignore"
        return "warn"

    def warn_of_unknown(self) -> None:
        """Warn of the files that had to be taken as absent, and that could change the output."""
        unknown = sorted(name for name, lookup in self._lookups.items() if lookup.unknown)
        names = [name for name in unknown if self._if_unknown(name) == "warn"]
        if names:
            warnings.warn(
                f"{self.checkpoint.name} is loaded from the cache, which does not know whether it "
                f"has {', '.join(names)}. If it does, the output may differ. Load it once while "
                "the Hub can be reached.",
                stacklevel=3,
            )

    def read_backend(self) -> Path | None:
        """Read `tokenizer.json`, if there is one and it has not been read."""
        if self.look_for_backend and self.backend_file is None:
            self.backend_file = self.find(BACKEND)
        if self.backend_file and not self.backend:
            self.backend = read_json(self.backend_file)
        return self.backend_file

    def backend_model(self, kind: str, owner: str) -> JsonObject | None:
        """Return the model in `tokenizer.json`, or None if there is no such file.

        The model must be of this `kind`, such as BPE. `owner` is the class for an error to name.
        """
        if self.read_backend() is None:
            return None
        model = self.backend.get("model")
        if not isinstance(model, dict):
            raise ValueError(f"{self.backend_file} is not a tokenizer: it has no 'model' object.")
        found = model.get("type", "BPE" if "merges" in model else "WordPiece")
        if found != kind:
            raise ValueError(
                f"{self.backend_file} holds a {found} tokenizer, but {owner} needs {kind}. "
                "Is this another model's checkpoint?"
            )
        check_vocab(model.get("vocab"), self.backend_file)
        return model

    def require(self, filename: str, owner: str) -> Path:
        """Return the path of a vocabulary file, which is needed as `tokenizer.json` is absent."""
        path = self.find(filename)
        if path:
            return path
        unknown = self._look_up(BACKEND).unknown or self._look_up(filename).unknown
        if unknown:
            raise unknown
        place = "" if self.checkpoint.is_local else " on the Hub or in its cache"
        kind = self.config.get("model_type")
        hint = f" Its config.json says {kind!r}: is it another model's checkpoint?" if kind else ""
        raise OSError(
            f"{self.checkpoint.name}{place} has neither {filename} nor tokenizer.json, "
            f"and {owner} needs one of them.{hint}"
        )

    def stage(self, folder: Path) -> dict[str, int]:
        """Write plain copies of the settings and added tokens, and return those tokens' ids.

        transformers then loads the copies. It knows every format that these files have had, but
        on the originals it would fail at a byte-order mark, and not say which file is damaged.
        """
        self.read_backend()
        listed = self.backend.get("added_tokens", [])
        staged = {SETTINGS: self.settings, BACKEND: {"added_tokens": listed}, **self._legacy}
        for name, content in staged.items():
            write_json(folder / name, content)
        for name, template in self._templates.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(template, encoding="utf-8")
        return self.added_ids()

    def unk_token(self, arguments: Options, default: str) -> str:
        """Return the unknown token that the caller or the files name."""
        sources = arguments, self._legacy.get(LEGACY_FILES[0], {}), self.settings
        token = next(filter(None, (source.get("unk_token") for source in sources)), default)
        return str(token.get("content") if isinstance(token, dict) else token)

    def added_ids(self) -> dict[str, int]:
        """Return the id that the files give each added token."""
        added = self._legacy.get("added_tokens.json", {})
        listed = self.backend.get("added_tokens", [])
        source = "tokenizer_config.json"
        try:
            decoder = self.settings.get("added_tokens_decoder")
            if decoder is not None:
                return {token["content"]: int(index) for index, token in decoder.items()}
            source = "added_tokens.json"
            ids = {token: int(index) for token, index in added.items()}
            source = "tokenizer.json"
            return ids | {token["content"]: int(token["id"]) for token in listed}
        except (AttributeError, KeyError, TypeError, ValueError):
            raise ValueError(
                f"{source} in {self.checkpoint.name}: the added tokens have the wrong shape."
            ) from None


def _is_template(name: str) -> bool:
    return Path("/", name).match(f"/{TEMPLATES}") and not Path(name).is_absolute()


def _read_settings(path: Path | None, source: str) -> JsonObject:
    """Read settings, with lengths as integers, and without the lengths and switches left unset."""
    if path is None:
        return {}
    settings = {}
    for key, value in read_json(path).items():
        if _is_unset(key, value):
            continue
        place = f"{path.name} in {source}"
        if key in _SWITCHES and not isinstance(value, bool):
            raise ValueError(f"{place}: {key} must be true or false, not {value!r}.")
        if key in _LENGTHS:
            if not (type(value) in (int, float) and value > 0 and value % 1 == 0):
                raise ValueError(f"{place}: {key} must be a positive whole number, not {value!r}.")
            value = int(value)
        settings[key] = value
    return settings


def _is_unset(key: str, value: object) -> bool:
    """Return whether a setting was never set. For a length, transformers then writes 1e30."""
    if value is None:
        return key in _LENGTHS or key in _SWITCHES
    counts_tokens = key in _LENGTHS and key != "max_text_chars"
    return counts_tokens and isinstance(value, int | float) and value > LARGE_INTEGER
