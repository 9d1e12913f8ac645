"""Handing a checkpoint over to its own code, which its `auto_map` names.

transformers prefers a registered class such as ours, even under `trust_remote_code=True`. So the
class that an Auto class has chosen makes that choice again.
"""

from typing import TYPE_CHECKING, Any

from transformers.dynamic_module_utils import get_class_from_dynamic_module

from extra_tokenizers.checkpoint.hub_options import hub_options
from extra_tokenizers.chinesebert.config import ChineseBertConfig, as_bert_config, loader_map
from extra_tokenizers.utils.aliases import FilePath, Options

if TYPE_CHECKING:
    from extra_tokenizers.chinesebert.model.checked_loading import Loaded

CODE_REVISION = "_code_revision"
"""An Auto class keeps `code_revision` to itself. Our wrappers pass it on under this name."""


def load(
    auto_name: str, name: FilePath, inputs: tuple[object, ...], options: Options
) -> "Loaded | None":
    """Load with the checkpoint's own class for this Auto class, or return None if ours is right."""
    code_revision = options.pop(CODE_REVISION, None)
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

    model_class: Any = get_class_from_dynamic_module(
        reference, name, code_revision=code_revision, **hub_options(options)
    )
    model_class.register_for_auto_class(auto_name)
    if not issubclass(model_class.config_class or object, ChineseBertConfig):
        options = options | {"config": as_bert_config(config)}
    loaded: Loaded = model_class.from_pretrained(name, *inputs, **options)
    return loaded


class OtherTask:
    """Stands in for a model that this package lacks, and that a checkpoint has its own code for."""

    auto_name: str
    config_class = ChineseBertConfig

    @classmethod
    def from_pretrained(cls, name: FilePath, /, *inputs: object, **options: object) -> "Loaded":
        model = load(cls.auto_name, name, inputs, options)
        if model is None:
            raise ValueError(f"ChineseBERT has no model for {cls.auto_name}.")
        return model
