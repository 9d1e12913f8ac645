"""ChineseBERT's configuration, and the names of its models."""

import copy
from pathlib import Path
from typing import Any

from transformers import BertConfig

from extra_tokenizers.checkpoint import saving
from extra_tokenizers.compat import UploadsEarlyFiles
from extra_tokenizers.utils.aliases import FilePath

USUAL_MASK_ID = 103

_TASKS = (
    "MaskedLM",
    "MultipleChoice",
    "QuestionAnswering",
    "SequenceClassification",
    "TokenClassification",
)
MODELS = {"ChineseBertModel": "AutoModel"} | {
    f"ChineseBertFor{task}": f"AutoModelFor{task}" for task in _TASKS
}
"""Each of the models, and the Auto class that gives it."""


class ChineseBertConfig(UploadsEarlyFiles, BertConfig):
    """BERT's configuration. The defaults are those of `ShannonAI/ChineseBERT-base`.

    Args:
        mlp: Token classification uses the authors' two-layer head.
        mask_token_id: If this id comes with pinyin, the masked LM keeps that from the encoder. It
            follows the model's tokenizer. None turns the guard off.
    """

    model_type = "chinesebert"
    _early_files = ("load_chinesebert.py",)

    vocab_size: int = 23236
    mlp: bool = False
    mask_token_id: int | None = USUAL_MASK_ID

    @classmethod
    def get_config_dict(
        cls, pretrained_model_name_or_path: FilePath, **kwargs: Any
    ) -> tuple[dict[str, Any], dict[str, Any]]:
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
    """The `auto_map` that leads each Auto class to this package."""
    return saving.hub_settings(ChineseBertConfig.model_type, "config.json")["auto_map"]  # type: ignore[no-any-return]


def describes_chinesebert(config: object) -> bool:
    """Whether this is a plain `BertConfig` that was read from a ChineseBERT's `config.json`."""
    if type(config) is not BertConfig:  # A subclass is somebody's own code.
        return False
    if config.model_type == ChineseBertConfig.model_type:
        return True
    architectures = map(str, config.architectures or ())
    return any(name.startswith(("GlyceBert", "ChineseBert")) for name in architectures)


def as_chinesebert_config(config: Any) -> Any:
    """A `BertConfig`'s settings in a new `ChineseBertConfig`. Anything else as it is."""
    return _copy_as(ChineseBertConfig, config) if type(config) is BertConfig else config


def as_bert_config(config: ChineseBertConfig) -> BertConfig:
    """The same settings in the class that a repository's own code is written for."""
    return _copy_as(BertConfig, config)


def _copy_as(config_class: type[BertConfig], config: BertConfig) -> BertConfig:
    """Not through `to_dict`, which leaves out settings such as the kind of attention."""
    other = config_class()
    vars(other).update(copy.deepcopy(vars(config)))
    vars(other).pop("model_type", None)
    return other
