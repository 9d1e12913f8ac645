"""Running any transformers model for prediction."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from extra_tokenizers.utils.optional import require


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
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


def max_tokens(model: Any, tokenizer: Any) -> int:
    """The longest input that both accept."""
    limit: int = tokenizer.model_max_length
    positions = getattr(model.config, "max_position_embeddings", None) or -1  # XLNet's is -1.
    # If the tokenizer's limit is unset or too high, allow for RoBERTa's positions starting at 2.
    return positions - 2 if 0 < positions < limit else limit


def accepted_inputs(model: Any, names: list[str]) -> set[str]:
    """Those of the inputs that the model's `forward` takes."""
    # A compiled or hooked model's `forward` is no plain method, and would keep it alive in a cache.
    method = getattr(model.forward, "__func__", None)
    accepted = _parameters_of(method) if method else _parameters_of.__wrapped__(model.forward)
    return {name for name in names if accepted is None or name in accepted}


@lru_cache(maxsize=16)
def _parameters_of(function: Any) -> set[str] | None:
    """Their names, or None if it takes any keyword."""
    parameters = inspect.signature(function).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return None if takes_any else {*parameters}
