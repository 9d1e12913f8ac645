"""Running any transformers model for prediction, also under PEFT, `DataParallel` or offloading."""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from transformers import PreTrainedTokenizerBase

from extra_tokenizers.utils.optional import require

if TYPE_CHECKING:
    import torch

_TRANSITIONS = re.compile(r"transition|(^|\.)trans(_?(mat|param|score)\w*)?$|crf", re.IGNORECASE)


def unwrap(model: object) -> Any:
    """The model that has the configuration, which `DataParallel` and its like do not pass on."""
    torch = require("torch", "Predicting")
    inner: Any = model
    while isinstance(inner, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        inner = inner.module
    if isinstance(inner, torch.nn.Module) and hasattr(inner, "config"):
        return inner
    if isinstance(model, str):
        advice = f"Load it first, with an Auto class's from_pretrained({model!r})."
    else:
        advice = (
            "For another runtime, such as ONNX, run it on the windows of encode_entities or "
            "encode_questions, and pass the logits to decode_entities or decode_answers."
        )
    raise TypeError(f"model must be a transformers model, not a {type(model).__name__}. {advice}")


@contextmanager
def evaluating(model: "torch.nn.Module") -> Iterator[None]:
    """Eval mode without gradients. Afterwards each module has the mode that it had before."""
    training = [module for module in model.modules() if module.training]
    try:
        for module in training:  # Not `eval()`, whose side effects could not be undone.
            module.training = False
        with require("torch", "Predicting").no_grad():
            yield
    finally:
        for module in training:
            module.training = True


def input_device(model: Any) -> "torch.device | str":
    """Where the inputs go. An offloaded model has no device, and its hooks move them itself."""
    # A plain module with a `config` has no `device`.
    device: torch.device = getattr(model, "device", None) or next(model.parameters()).device
    return "cpu" if device.type == "meta" else device


def virtual_token_count(model: Any) -> int:
    """How many positions PEFT's prompt or prefix takes up in front of the input."""
    return getattr(getattr(model, "active_peft_config", None), "num_virtual_tokens", None) or 0


def max_tokens(model: Any, tokenizer: PreTrainedTokenizerBase) -> int:
    """The longest input that both accept."""
    limit: int = tokenizer.model_max_length
    config = model.config
    positions = getattr(config, "max_position_embeddings", None) or getattr(
        config, "max_seq_len", 0
    )
    if not positions or positions < 0:  # XLNet's is -1, as it has no limit.
        return limit
    return min(limit, positions - _first_position(model) - virtual_token_count(model))


def _first_position(model: Any) -> int:
    """RoBERTa, MPNet and their like number their positions from after the padding's."""
    if hasattr(model, "get_base_model"):  # PEFT's wrapper.
        model = model.get_base_model()
    embeddings = getattr(getattr(model, "base_model", model), "embeddings", None)
    padding_index = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
    return 0 if padding_index is None else int(padding_index) + 1


def has_crf(model: Any) -> bool:
    """Whether a model has, beside its encoder, a square table that is named as transitions are."""
    if hasattr(model, "get_base_model"):
        model = model.get_base_model()
    encoder = getattr(model, "base_model", None)
    tables = [*model.named_parameters(recurse=False), *model.named_buffers(recurse=False)]
    for name, child in model.named_children():
        if child is not encoder:
            tables += [*child.named_parameters(name), *child.named_buffers(name)]
    squares = [name for name, table in tables if table.dim() == 2 and len(set(table.shape)) == 1]
    return any(map(_TRANSITIONS.search, squares))


def accepted_inputs(model: Any, names: list[str]) -> set[str]:
    """Those of the inputs that the model's `forward` takes."""
    # A compiled or hooked model's `forward` is no plain method, and would keep it alive in a cache.
    method = getattr(model.forward, "__func__", None)
    accepted = _parameters_of(method) if method else _parameters_of.__wrapped__(model.forward)
    return {name for name in names if accepted is None or name in accepted}


@lru_cache(maxsize=16)
def _parameters_of(function: Callable[..., Any]) -> set[str] | None:
    """Their names, or None if it takes any keyword."""
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return None
    return set(parameters)
