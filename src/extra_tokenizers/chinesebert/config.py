"""ChineseBERT's configuration."""

import copy
from pathlib import Path
from typing import Any

from transformers import BertConfig, PreTrainedConfig

from extra_tokenizers.checkpoint import saving
from extra_tokenizers.chinesebert.tasks import parse_architecture
from extra_tokenizers.compat import UploadsEarlyFiles
from extra_tokenizers.utils.aliases import FilePath, JsonObject, Options

USUAL_MASK_ID = 103


class ChineseBertConfig(UploadsEarlyFiles, BertConfig):
    """BERT's configuration. The defaults are those of `ShannonAI/ChineseBERT-base`.

    Args:
        mlp: Token classification uses the authors' two-layer head.
        mask_token_id: The model keeps any pinyin that comes with this id from its encoder. The id
            follows the model's tokenizer. None turns that guard off.
    """

    model_type = "chinesebert"
    _early_files = ("load_chinesebert.py",)

    vocab_size: int = 23236
    mlp: bool = False
    mask_token_id: int | None = USUAL_MASK_ID

    @classmethod
    def get_config_dict(
        cls, pretrained_model_name_or_path: FilePath, **kwargs: Any
    ) -> tuple[JsonObject, Options]:
        """Read `config.json`, where the published checkpoints call themselves `bert`."""
        settings, unused = super().get_config_dict(pretrained_model_name_or_path, **kwargs)
        if settings.get("model_type") == "bert":
            settings["model_type"] = cls.model_type
        return settings, unused

    def save_pretrained(
        self, save_directory: FilePath, push_to_hub: bool = False, **kwargs: Any
    ) -> None:
        """Write `config.json`, and the loader that `trust_remote_code=True` runs."""
        Path(save_directory).mkdir(parents=True, exist_ok=True)
        saving.write_loader(ChineseBertConfig.model_type, Path(save_directory))
        self.auto_map = loader_map() | (getattr(self, "auto_map", None) or {})
        super().save_pretrained(str(save_directory), push_to_hub, **kwargs)

    @classmethod
    def register_for_auto_class(cls, auto_class: str | type = "AutoConfig") -> None:
        """As in transformers, for a subclass of your own. This class keeps its loader."""
        if not saving.is_ours(cls):
            super().register_for_auto_class(auto_class)  # type: ignore[no-untyped-call]


def loader_map() -> dict[str, str]:
    """Return the `auto_map` that leads each Auto class to this package."""
    return saving.hub_settings(ChineseBertConfig.model_type, "config.json")["auto_map"]  # type: ignore[no-any-return]


def describes_chinesebert(config: object) -> bool:
    """Whether this is a plain `BertConfig` that was read from a ChineseBERT's `config.json`."""
    if type(config) is not BertConfig:  # A subclass is somebody's own code.
        return False
    if config.model_type == ChineseBertConfig.model_type:
        return True
    return any(parse_architecture(str(name)).is_chinesebert for name in config.architectures or ())


def as_chinesebert_config(config: Any) -> Any:
    """Copy a plain `BertConfig` into a `ChineseBertConfig`. Return any other value as it is."""
    return _copy_as(ChineseBertConfig, config) if type(config) is BertConfig else config


def as_bert_config(config: PreTrainedConfig) -> BertConfig:
    """Copy the settings into a `BertConfig`, which a repository's own code is written for."""
    return _copy_as(BertConfig, config)


def _copy_as(config_class: type[BertConfig], config: PreTrainedConfig) -> BertConfig:
    """Copy the attributes. `to_dict` would leave some out, such as the kind of attention."""
    other = config_class()
    vars(other).update(copy.deepcopy(vars(config)))
    vars(other).pop("model_type", None)
    return other
