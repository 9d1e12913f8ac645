"""Handing a checkpoint over to its own code, which its `auto_map` names.

transformers prefers a registered class such as ours, even under `trust_remote_code=True`. So the
class that an Auto class has chosen makes that choice again.
"""

from typing import Any

import transformers
from transformers.dynamic_module_utils import get_class_from_dynamic_module

from extra_tokenizers.chinesebert.config import (
    MODELS,
    ChineseBertConfig,
    as_bert_config,
    loader_map,
)
from extra_tokenizers.utils.aliases import FilePath

_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "revision", "subfolder", "token")


def hub_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those of the options of `from_pretrained` that say where the files are."""
    return {key: options[key] for key in _HUB_OPTIONS if key in options}


def load(auto_name: str, name: FilePath, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """What the checkpoint's own class for this Auto class loads. None if ours is the right one."""
    config = options["config"]
    auto_map = getattr(config, "auto_map", None) or {}
    reference = auto_map.get(auto_name)
    if reference is None or f"load_{ChineseBertConfig.model_type}." in reference:
        return None
    if not options.get("trust_remote_code"):
        was_saved_by_subclass = auto_map.get("AutoConfig") == loader_map()["AutoConfig"]
        if was_saved_by_subclass and reference.split(".")[-1] in (config.architectures or ()):
            raise ValueError(
                f"{name} was saved by its own class, {reference}, and the stock one would compute "
                "something else. Pass trust_remote_code=True, or load it with a class by name."
            )
        return None

    model_class: Any = get_class_from_dynamic_module(reference, name, **hub_options(options))
    model_class.register_for_auto_class(auto_name)
    if not issubclass(model_class.config_class or object, ChineseBertConfig):
        options = options | {"config": as_bert_config(config)}
    return model_class.from_pretrained(name, *inputs, **options)


def register_other_tasks(config: ChineseBertConfig) -> None:
    """Let the Auto classes for which we have no model reach the code that a checkpoint has.

    Without this they would hand it our configuration, and refuse the mismatch.
    """
    for auto_name in getattr(config, "auto_map", None) or {}:
        is_other_task = auto_name.startswith("AutoModel") and auto_name not in MODELS.values()
        if is_other_task and transformers.is_torch_available() and hasattr(transformers, auto_name):
            stand_in = type("OtherTask", (_OtherTask,), {"auto_name": auto_name})
            getattr(transformers, auto_name).register(ChineseBertConfig, stand_in, exist_ok=True)


class _OtherTask:
    """Stands in for a model that this package lacks."""

    auto_name: str
    config_class = ChineseBertConfig

    @classmethod
    def from_pretrained(cls, name: FilePath, /, *inputs: Any, **options: Any) -> Any:
        model = load(cls.auto_name, name, inputs, options)
        if model is None:
            raise ValueError(f"ChineseBERT has no model for {cls.auto_name}.")
        return model
