"""Giving a user's head the values that its `__init__` sets.

`from_pretrained` builds a model without values, and then initializes only the layers that it knows.
A bare parameter, a CRF or a GRU that the checkpoint lacks would be left as uninitialized memory.
"""

from collections.abc import Callable, Collection

import torch
from torch import nn

_INITIALIZED_BY_TRANSFORMERS = (nn.Embedding, nn.LayerNorm, nn.Linear)


@torch.no_grad()
def initialize(model: nn.Module, missing: Collection[str], build: Callable[[], nn.Module]) -> None:
    """Fill each such tensor from a second model, which `build` makes with values."""
    saved = model.state_dict().keys()
    tensors = dict(model.named_parameters()) | dict(model.named_buffers())
    names = [
        name
        for name in tensors
        if (name in missing or name not in saved) and not _is_initialized(model, name)
    ]
    if not names:
        return
    with torch.random.fork_rng(devices=[]), torch.device("cpu"):
        built = build()
    values = dict(built.named_parameters()) | dict(built.named_buffers())
    for name in names:
        tensors[name].copy_(values[name])


def _is_initialized(model: nn.Module, name: str) -> bool:
    module = model.get_submodule(name.rpartition(".")[0])
    is_of_library = type(module).__module__.startswith(("transformers.", "extra_tokenizers."))
    return is_of_library or type(module) in _INITIALIZED_BY_TRANSFORMERS
