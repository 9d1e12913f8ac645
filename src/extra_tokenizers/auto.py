"""The one change to transformers: its Auto classes recognize a published ChineseBERT.

Those checkpoints say `model_type: bert`, and transformers has no public way to choose a class by
anything else. A class registered under `bert` would take over every BERT repository. So two methods
are wrapped. Each runs the original first, and returns its result for any other checkpoint.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial, wraps
from typing import Any

from transformers import AutoConfig, AutoTokenizer, BertConfig

from extra_tokenizers.checkpoint.files import FilePath
from extra_tokenizers.chinesebert.config import MODELS, ChineseBertConfig
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer

_ARCHITECTURES = ("GlyceBert", "ChineseBert")
_ORIGINAL = "_before_extra_tokenizers"

# `AutoTokenizer` loads the configuration but does not return it. This tells its wrapper what that
# was, without a second request to the Hub.
_config_is_ours: ContextVar[bool] = ContextVar("config_is_ours", default=False)


def install() -> None:
    """Wrap both methods. Doing so again replaces the wrappers, and does not stack them."""
    _wrap(AutoConfig, _load_config)
    _wrap(AutoTokenizer, _load_tokenizer)


def _wrap(auto_class: Any, load: Callable[..., Any]) -> None:
    current = auto_class.from_pretrained.__func__
    original = getattr(current, _ORIGINAL, current)

    @wraps(original)
    def from_pretrained(
        cls: type, pretrained_model_name_or_path: FilePath, *inputs: Any, **options: Any
    ) -> Any:
        return load(partial(original, cls), pretrained_model_name_or_path, *inputs, **options)

    setattr(from_pretrained, _ORIGINAL, original)
    auto_class.from_pretrained = classmethod(from_pretrained)


def _load_config(original: Callable[..., Any], name: FilePath, **options: Any) -> Any:
    """`AutoModel*`, `AutoTokenizer`, `pipeline` and PEFT all choose their class by this result."""
    result = original(name, **options)
    config = result[0] if isinstance(result, tuple) else result  # With `return_unused_kwargs`.
    trusted = options.pop("trust_remote_code", None)
    if _is_published_chinesebert(config) and not (trusted and _has_other_task(config)):
        options.pop("code_revision", None)
        _config_is_ours.set(True)
        options["name_or_path"] = name
        return ChineseBertConfig.from_pretrained(name, **options)
    _config_is_ours.set(isinstance(config, ChineseBertConfig))
    return result


def _load_tokenizer(
    original: Callable[..., Any], name: FilePath, *inputs: Any, **options: Any
) -> Any:
    """A class that `tokenizer_config.json` names wins over the model. junnyu's names BERT's."""
    _config_is_ours.set(isinstance(options.get("config"), ChineseBertConfig))
    tokenizer = original(name, *inputs, **options)
    is_stock = type(tokenizer).__module__.startswith("transformers.")
    if is_stock and _config_is_ours.get():
        return ChineseBertTokenizer.from_pretrained(name, *inputs, **options)
    return tokenizer


def _is_published_chinesebert(config: Any) -> bool:
    if type(config) is not BertConfig:  # A subclass is the repository's own code.
        return False
    return any(str(name).startswith(_ARCHITECTURES) for name in config.architectures or ())


def _has_other_task(config: BertConfig) -> bool:
    """Whether the repository has code for an Auto class for which we have no model.

    That code needs BERT's configuration. For the other classes, our model hands over to it.
    """
    auto_map = getattr(config, "auto_map", None) or {}
    return any(name.startswith("AutoModel") and name not in MODELS.values() for name in auto_map)
