"""The one change to transformers: its Auto classes recognize a published ChineseBERT.

Those checkpoints say `model_type: bert`, and transformers has no public way to choose a class by
anything else. A class registered under `bert` would take over every BERT repository. So
`from_pretrained` is wrapped. For any other checkpoint, each wrapper gives the original's result.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, TypeAlias

import transformers
from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerBase

from extra_tokenizers import compat
from extra_tokenizers.checkpoint import record
from extra_tokenizers.checkpoint.contents import SETTINGS
from extra_tokenizers.checkpoint.hub_options import hub_options
from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.chinesebert.config import (
    ChineseBertConfig,
    as_chinesebert_config,
    describes_chinesebert,
)
from extra_tokenizers.chinesebert.model import adapter_names, reading_source, remote_code
from extra_tokenizers.chinesebert.tasks import MODELS
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.utils.aliases import FilePath, Options

if TYPE_CHECKING:
    from extra_tokenizers.chinesebert.model.checked_loading import Loaded

LoadedConfig: TypeAlias = PreTrainedConfig | tuple[PreTrainedConfig, dict[str, object]]
"""A configuration, and with `return_unused_kwargs` also the options that it had no use for."""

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


def _wrap(auto_class: Any, load: Callable[..., object]) -> None:
    """Make `from_pretrained` call `load`, with the original method as its first argument."""
    current = auto_class.from_pretrained.__func__
    original = getattr(current, _ORIGINAL, current)

    @wraps(original)
    def from_pretrained(
        cls: type, pretrained_model_name_or_path: FilePath, *inputs: object, **options: object
    ) -> object:
        return load(partial(original, cls), pretrained_model_name_or_path, *inputs, **options)

    setattr(from_pretrained, _ORIGINAL, original)
    auto_class.from_pretrained = classmethod(from_pretrained)  # type: ignore[arg-type]


def _load_config(
    original: Callable[..., LoadedConfig], name: FilePath, /, **options: object
) -> LoadedConfig:
    """Give our configuration for ChineseBERT.

    `AutoModel*`, `AutoTokenizer`, `pipeline` and PEFT all choose their class by this result.
    """
    if adapter_names.is_marked(name):
        result = _load_our_config(adapter_names.parse(name)[0], options)
    else:
        result = original(name, **options)
        if describes_chinesebert(_config_in(result)):
            result = _load_our_config(name, options)

    config = _config_in(result)
    _config_is_ours.set(isinstance(config, ChineseBertConfig))
    if isinstance(config, ChineseBertConfig) and options.get("trust_remote_code"):
        _register_other_tasks(config)
        if isinstance(result, tuple):  # An Auto class hands the unused options to the model.
            result[1].update(_code_revision_for(config, options))
    return result


def _load_our_config(name: FilePath, options: dict[str, object]) -> LoadedConfig:
    ours: Options = options | {"name_or_path": name}
    for key in ("trust_remote_code", "code_revision"):
        ours.pop(key, None)
    return ChineseBertConfig.from_pretrained(name, **ours)


def _config_in(result: LoadedConfig) -> PreTrainedConfig:
    return result[0] if isinstance(result, tuple) else result


def _code_revision_for(config: object, options: dict[str, object]) -> dict[str, object]:
    """Return the option by which `code_revision` reaches one of our classes, if it is needed."""
    is_pinned = options.get("trust_remote_code") and options.get("code_revision")
    if is_pinned and type(config) is ChineseBertConfig:
        return {remote_code.CODE_REVISION: options["code_revision"]}
    return {}


def _register_other_tasks(config: ChineseBertConfig) -> None:
    """Let the Auto classes for which we have no model reach the code that a checkpoint has.

    Without this they would hand that code our configuration, and refuse the mismatch.
    """
    for auto_name in getattr(config, "auto_map", None) or {}:
        is_other_task = auto_name.startswith("AutoModel") and auto_name not in MODELS.values()
        if is_other_task and transformers.is_torch_available() and hasattr(transformers, auto_name):
            auto_class = getattr(transformers, auto_name)
            stand_in = type("OtherTask", (remote_code.OtherTask,), {"auto_name": auto_name})
            auto_class.register(ChineseBertConfig, stand_in, exist_ok=True)
            _wrap(auto_class, _load_with_code_revision)


def _load_tokenizer(
    original: Callable[..., PreTrainedTokenizerBase],
    name: FilePath,
    /,
    *inputs: object,
    **options: object,
) -> PreTrainedTokenizerBase:
    """Give our tokenizer for ChineseBERT, also if `tokenizer_config.json` names a stock class."""
    if adapter_names.is_marked(name):
        return reading_source.tokenizer_for_adapter(str(name), inputs, options)
    config = options.get("config")
    _config_is_ours.set(isinstance(config, ChineseBertConfig) or describes_chinesebert(config))
    tokenizer = original(name, *inputs, **options)
    is_stock = type(tokenizer).__module__.startswith("transformers.")
    if is_stock and _config_is_ours.get():
        options[compat.FROM_AUTO] = True
        return ChineseBertTokenizer.from_pretrained(name, *inputs, **options)
    saved_record = getattr(tokenizer, "init_kwargs", {}).get(record.RECORD)  # RAG's has none.
    if is_stock and saved_record:  # Ours check this themselves.
        settings = Checkpoint.open(name, hub_options(options)).json(SETTINGS)
        if record.is_own(settings):
            record.check_outputs(saved_record, (), str(name))
    return tokenizer


def _load_model(
    model_name: str,
    original: Callable[..., "Loaded"],
    name: FilePath,
    /,
    *inputs: object,
    **options: object,
) -> "Loaded":
    """Give our model for an adapter's marked name, or for a `BertConfig` of a ChineseBERT.

    `AutoConfig` sees neither.
    """
    if adapter_names.is_marked(name):
        from extra_tokenizers.chinesebert import modeling

        options.pop("code_revision", None)
        loaded: Loaded = getattr(modeling, model_name).from_pretrained(name, *inputs, **options)
        return loaded
    if describes_chinesebert(options.get("config")):
        options["config"] = as_chinesebert_config(options["config"])
    return _load_with_code_revision(original, name, *inputs, **options)


def _load_with_code_revision(
    original: Callable[..., "Loaded"], name: FilePath, /, *inputs: object, **options: object
) -> "Loaded":
    """Keep `code_revision` if the caller gives the configuration, as `pipeline` does."""
    return original(name, *inputs, **options | _code_revision_for(options.get("config"), options))
