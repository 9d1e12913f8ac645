"""The files that every tokenizer has, checked and tidied before transformers sees them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from extra_tokenizers.checkpoint import Checkpoint
from extra_tokenizers.checkpoint.files import check_vocab, read_json, read_text, write_json
from extra_tokenizers.checkpoint.saving import RECORD, check_record

# A checkpoint may not name files outside itself, nor pass arguments that are not settings.
_NOT_SETTINGS = {"init_inputs", "fast_tokenizer_files", "vocab", "merges", "tokenizer_object"}
_LENGTHS = ("model_max_length", "max_len", "max_text_length", "max_text_chars")
_SWITCHES = (
    "add_prefix_space",
    "do_lower_case",
    "normalize_text",
    "split_special_tokens",
    "strip_accents",
    "tokenize_chinese_chars",
    "trim_offsets",
)


@dataclass
class TokenizerFiles:
    """What a checkpoint says about its tokenizer."""

    checkpoint: Checkpoint
    settings: dict[str, Any]
    """The content of `tokenizer_config.json`."""
    config: dict[str, Any]
    """The content of the model's `config.json`."""
    backend_file: Path | None
    """`tokenizer.json`. As in transformers, it wins over separate vocabulary files."""
    backend: dict[str, Any]

    @classmethod
    def read(cls, checkpoint: Checkpoint, backend_file: Path | None) -> "TokenizerFiles":
        settings = {
            key: value
            for key, value in _read_settings(checkpoint, "tokenizer_config.json").items()
            if key not in _NOT_SETTINGS and not key.endswith("_file")
        }
        if RECORD in settings:
            check_record(settings[RECORD], f"tokenizer_config.json in {checkpoint.name}")
        backend = read_json(backend_file) if backend_file else {}
        config = _read_settings(checkpoint, "config.json")
        return cls(checkpoint, settings, config, backend_file, backend)

    @property
    def saved_by_us(self) -> bool:
        return RECORD in self.settings

    def backend_model(self, kind: str, owner: str) -> dict[str, Any] | None:
        """The model in `tokenizer.json`, which must be of this kind. None without that file."""
        if self.backend_file is None:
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
        if path := self.checkpoint.find(filename):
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

        transformers knows every form that these have had, but fails on a byte-order mark and
        does not say which file is damaged.
        """
        write_json(folder / "tokenizer_config.json", self.settings)
        write_json(
            folder / "special_tokens_map.json", self.checkpoint.json("special_tokens_map.json")
        )
        if template := self.checkpoint.find("chat_template.jinja"):
            (folder / template.name).write_text(read_text(template), encoding="utf-8")
        added = self.checkpoint.json("added_tokens.json")
        write_json(folder / "added_tokens.json", added)
        listed = self.backend.get("added_tokens", [])
        write_json(folder / "tokenizer.json", {"added_tokens": listed})

        source = "tokenizer_config.json"
        try:
            if (decoder := self.settings.get("added_tokens_decoder")) is not None:
                return {token["content"]: int(index) for index, token in decoder.items()}
            source = "added_tokens.json"
            ids = {token: int(index) for token, index in added.items()}
            source = "tokenizer.json"
            return ids | {token["content"]: int(token["id"]) for token in listed}
        except (AttributeError, KeyError, TypeError, ValueError):
            raise ValueError(
                f"{source} in {self.checkpoint.name}: the added tokens have the wrong shape."
            ) from None


def _read_settings(checkpoint: Checkpoint, filename: str) -> dict[str, Any]:
    """The file's content, with lengths as integers, and null lengths and switches left out."""
    settings = checkpoint.json(filename)
    for key in settings.keys() & {*_LENGTHS, *_SWITCHES}:
        value = settings[key]
        if value is None:
            del settings[key]
        elif key in _LENGTHS and type(value) in (int, float) and value > 0 and value % 1 == 0:
            settings[key] = int(value)
        elif key in _LENGTHS or not isinstance(value, bool):
            wanted = "a positive whole number" if key in _LENGTHS else "true or false"
            raise ValueError(
                f"{filename} in {checkpoint.name}: {key} must be {wanted}, not {value!r}."
            )
    return settings
