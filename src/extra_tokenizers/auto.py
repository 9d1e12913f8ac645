"""The one change to transformers: its Auto classes recognize a published ChineseBERT.

Those checkpoints say `model_type: bert`, and transformers has no public way to choose a class by
anything else. A class registered under `bert` would take over every BERT repository. So
`from_pretrained` is wrapped. For any other checkpoint, each wrapper gives the original's result.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial, wraps
from typing import Any

import transformers
from transformers import AutoConfig, AutoTokenizer

from extra_tokenizers.checkpoint import record
from extra_tokenizers.chinesebert import base_names, own_code
from extra_tokenizers.chinesebert.config import (
    MODELS,
    ChineseBertConfig,
    as_chinesebert_config,
    describes_chinesebert,
)
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.utils.aliases import FilePath

_ORIGINAL = "_before_extra_tokenizers"

# `AutoTokenizer` loads the configuration but does not return it. This tells its wrapper what that
# was, without a second request to the Hub.
_config_is_ours: ContextVar[bool] = ContextVar("config_is_ours", default=False)


def install() -> None:
    """Wrap the methods. Doing so again replaces the wrappers, and does not stack them."""
    _wrap(AutoConfig, _load_config)
    _wrap(AutoTokenizer, _load_tokenizer)
    if transformers.is_torch_available():
        for model_name, auto_name in MODELS.items():
            _wrap(getattr(transformers, auto_name), partial(_load_model, model_name))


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


def _load_config(original: Callable[..., Any], name: FilePath, /, **options: Any) -> Any:
    """`AutoModel*`, `AutoTokenizer`, `pipeline` and PEFT all choose their class by this result."""
    if base_names.is_marked(name):
        name, _ = base_names.parse(name)
    else:
        result = original(name, **options)
        if not describes_chinesebert(_config_in(result)):
            return _noted(result, options)
    ours = {key: options[key] for key in options.keys() - {"trust_remote_code", "code_revision"}}
    ours["name_or_path"] = name
    return _noted(ChineseBertConfig.from_pretrained(name, **ours), options)


def _config_in(result: Any) -> Any:
    return result[0] if isinstance(result, tuple) else result  # With `return_unused_kwargs`.


def _noted(result: Any, options: dict[str, Any]) -> Any:
    """Prepare the Auto class that comes next for this configuration."""
    config = _config_in(result)
    _config_is_ours.set(isinstance(config, ChineseBertConfig))
    if isinstance(config, ChineseBertConfig) and options.get("trust_remote_code"):
        own_code.register_other_tasks(config)
    return result


def _load_tokenizer(
    original: Callable[..., Any], name: FilePath, /, *inputs: Any, **options: Any
) -> Any:
    """A class that `tokenizer_config.json` names wins over the model. junnyu's names BERT's."""
    if base_names.is_marked(name):
        name, changes = base_names.parse(name)
        settings = {
            key: changes[key] for key in changes.keys() & {"readings", "context", "phrases"}
        }
        return ChineseBertTokenizer.from_pretrained(name, *inputs, **settings | options)
    config = options.get("config")
    _config_is_ours.set(isinstance(config, ChineseBertConfig) or describes_chinesebert(config))
    tokenizer = original(name, *inputs, **options)
    is_stock = type(tokenizer).__module__.startswith("transformers.")
    if is_stock and _config_is_ours.get():
        return ChineseBertTokenizer.from_pretrained(name, *inputs, **options | {"_from_auto": True})
    if is_stock:  # Ours check this themselves.
        settings = getattr(tokenizer, "init_kwargs", {})  # RAG's tokenizer has none.
        record.check_outputs(settings.get(record.RECORD, {}), (), str(name))
    return tokenizer


def _load_model(
    model_name: str, original: Callable[..., Any], name: FilePath, /, *inputs: Any, **options: Any
) -> Any:
    """The two cases in which a model's class is chosen before, or without, `AutoConfig`."""
    if base_names.is_marked(name):
        from extra_tokenizers.chinesebert import modeling

        return getattr(modeling, model_name).from_pretrained(name, *inputs, **options)
    if describes_chinesebert(options.get("config")):
        options["config"] = as_chinesebert_config(options["config"])
    return original(name, *inputs, **options)
