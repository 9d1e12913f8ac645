"""ChineseBERT's configuration, and the names of its models."""

from pathlib import Path
from typing import Any

from transformers import BertConfig

from extra_tokenizers.checkpoint import saving
from extra_tokenizers.checkpoint.files import FilePath
from extra_tokenizers.compat import UploadsLoader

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


class ChineseBertConfig(UploadsLoader, BertConfig):
    """BERT's configuration. The defaults are those of `ShannonAI/ChineseBERT-base`.

    Args:
        mlp: Token classification uses the authors' two-layer head.
        mask_token_id: If this id comes with pinyin, the masked LM hides it, or without labels
            warns. None turns both off.
    """

    model_type = "chinesebert"

    vocab_size: int = 23236
    mlp: bool = False
    mask_token_id: int | None = 103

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
        self.auto_map = saving.hub_settings(ChineseBertConfig.model_type, "config.json")["auto_map"]
        super().save_pretrained(str(save_directory), push_to_hub, **kwargs)

    @classmethod
    def register_for_auto_class(cls, auto_class: str | type = "AutoConfig") -> None:
        """Disabled, or later saves would copy this package's source in place of the loader."""
