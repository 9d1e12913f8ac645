"""The files that every tokenizer has, checked and tidied before transformers sees them."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from transformers.tokenization_utils_base import LARGE_INTEGER

from extra_tokenizers.checkpoint.files import check_vocab, read_json, read_verbatim, write_json
from extra_tokenizers.checkpoint.record import FILES, RECORD, check_checksum, check_record
from extra_tokenizers.checkpoint.source import Checkpoint, NotCachedError
from extra_tokenizers.validation.options import near_misses

SETTINGS = "tokenizer_config.json"
BACKEND = "tokenizer.json"
TEMPLATE = "chat_template.jinja"
TEMPLATES = "additional_chat_templates/*.jinja"
LEGACY_FILES = ("special_tokens_map.json", "added_tokens.json")
"""transformers 5 reads these, and lets them win, but no longer writes them."""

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


@dataclass
class TokenizerFiles:
    """The contents of a checkpoint's tokenizer files.

    The vocabulary is to be fetched last. Then a load that the Hub cuts short leaves nothing in the
    cache that would look like a whole tokenizer offline.
    """

    checkpoint: Checkpoint
    settings: dict[str, Any] = field(default_factory=dict)
    """The content of `tokenizer_config.json`."""
    config: dict[str, Any] = field(default_factory=dict)
    """The content of the model's `config.json`."""
    backend_file: Path | None = None
    """`tokenizer.json`. As in transformers, it wins over separate vocabulary files."""
    backend: dict[str, Any] = field(default_factory=dict)
    look_for_backend: bool = True
    unknown: dict[str, NotCachedError] = field(default_factory=dict)
    """The files whose existence neither the Hub nor the cache could confirm or rule out."""
    _legacy: dict[str, dict[str, Any]] = field(default_factory=dict)
    _templates: dict[str, str] = field(default_factory=dict)

    def read_settings(self, options: Collection[str]) -> None:
        """Read the files that every tokenizer has, except `tokenizer.json`."""
        name = self.checkpoint.name
        path = self.find(SETTINGS)
        self.settings = {
            key: value
            for key, value in _read_settings(path, name).items()
            if key not in _NOT_SETTINGS and not key.endswith("_file")
        }
        if RECORD in self.settings:
            check_record(self.settings[RECORD], f"{SETTINGS} in {name}")
        for key, meant in near_misses(self.settings, options).items():
            del self.settings[key]
            warnings.warn(
                f"{SETTINGS} in {name}: {key!r} is ignored. Is it {meant!r}?", stacklevel=3
            )
        self.config = _read_settings(self.find("config.json"), name)
        for legacy in () if self.saved_by_us else LEGACY_FILES:
            self._legacy[legacy] = read_json(found) if (found := self.find(legacy)) else {}

        if self.checksums is None:
            templates = [TEMPLATE, *self.checkpoint.glob(TEMPLATES, beside=path)]
        else:
            templates = [n for n in self.checksums if n == TEMPLATE or _is_template(n)]
            templates += self.checkpoint.glob(TEMPLATE) if self.checkpoint.is_local else []
        for template in templates:
            found = self.find(template)
            if found:
                self._templates[template] = read_verbatim(found)

    @property
    def saved_by_us(self) -> bool:
        return RECORD in self.settings

    @property
    def checksums(self) -> dict[str, str] | None:
        """Those of the files that were saved with the settings, if these list them."""
        return self.settings.get(RECORD, {}).get(FILES)  # type: ignore[no-any-return]

    def find(self, filename: str, *, certain: bool = False) -> Path | None:
        """A file's path, or None. Unless it is `certain` to exist, it may be noted as `unknown`."""
        expected = (self.checksums or {}).get(filename)
        try:
            path = self.checkpoint.find(filename)
        except NotCachedError as error:
            if certain or expected:
                raise
            self.unknown[filename] = error
            return None
        if expected and path is None:
            raise OSError(
                f"{self.checkpoint.name} lacks {filename}, which was saved with the tokenizer."
            )
        if expected and path:
            check_checksum(path, expected)
        return path

    def check_settings_are_known(self, *, can_do_without: bool) -> None:
        """Refuse to go on without `tokenizer_config.json`, unless it may well not exist."""
        error = self.unknown.get(SETTINGS)
        if error:
            saved_with_settings = self.checkpoint.at_hand(BACKEND)
            if saved_with_settings or (self.checkpoint.is_offline and not can_do_without):
                raise error

    def warn_of_unknown(self) -> None:
        """Say which files that could change the output had to be taken as absent."""
        spare = {TEMPLATE, *(LEGACY_FILES if self.backend else ())}
        if not self.saved_by_us and (names := sorted(self.unknown.keys() - spare)):
            warnings.warn(
                f"{self.checkpoint.name} is loaded from the cache, which does not know whether it "
                f"has {', '.join(names)}. If it does, the output may differ. Load it once while "
                "the Hub can be reached.",
                stacklevel=3,
            )

    def read_backend(self) -> Path | None:
        """Read `tokenizer.json`, if there is one and it has not been read."""
        if self.look_for_backend and self.backend_file is None:
            self.backend_file = self.find(BACKEND, certain=self.saved_by_us)
        self.look_for_backend = False
        if self.backend_file and not self.backend:
            self.backend = read_json(self.backend_file)
        return self.backend_file

    def backend_model(self, kind: str, owner: str) -> dict[str, Any] | None:
        """The model in `tokenizer.json`, which must be of this kind. None without that file."""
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
        """A vocabulary file that must be there, since `tokenizer.json` is not."""
        if BACKEND in self.unknown and not self.checkpoint.at_hand(filename):
            raise self.unknown[BACKEND]
        path = self.find(filename, certain=True)
        if path:
            return path
        place = "" if self.checkpoint.is_local else " on the Hub or in its cache"
        kind = self.config.get("model_type")
        hint = f" Its config.json says {kind!r}: is it another model's checkpoint?" if kind else ""
        raise OSError(
            f"{self.checkpoint.name}{place} has neither {filename} nor tokenizer.json, "
            f"and {owner} needs one of them.{hint}"
        )

    def stage(self, folder: Path) -> dict[str, int]:
        """Write plain copies of the settings and added tokens, and return those tokens' ids.

        transformers reads every form that these have had, but fails on a byte-order mark and
        does not say which file is damaged.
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

    def unk_token(self, arguments: dict[str, Any], default: str) -> str:
        """The unknown token that the caller or the files name."""
        sources = arguments, self._legacy.get(LEGACY_FILES[0], {}), self.settings
        token = next(filter(None, (source.get("unk_token") for source in sources)), default)
        return str(token.get("content") if isinstance(token, dict) else token)

    def added_ids(self) -> dict[str, int]:
        """The id that the files give each added token."""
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


def _read_settings(path: Path | None, source: str) -> dict[str, Any]:
    """The file's content, with lengths as integers, and without unset lengths and switches."""
    if path is None:
        return {}
    settings = read_json(path)
    for key in settings.keys() & {*_LENGTHS, *_SWITCHES}:
        value = settings[key]
        if value is None or (
            key in _LENGTHS
            and type(value) in (int, float)
            and value > LARGE_INTEGER
            and key != "max_text_chars"
        ):
            del settings[key]
        elif key in _LENGTHS and type(value) in (int, float) and value > 0 and value % 1 == 0:
            settings[key] = int(value)
        elif key in _LENGTHS or not isinstance(value, bool):
            wanted = "a positive whole number" if key in _LENGTHS else "true or false"
            raise ValueError(f"{path.name} in {source}: {key} must be {wanted}, not {value!r}.")
    return settings
