"""Any transformers model as a `Runtime`, also under PEFT, `DataParallel` or offloading."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, cast

import transformers

from extra_tokenizers.runtime.interface import Runtime
from extra_tokenizers.utils.optional import require
from extra_tokenizers.utils.ragged import Array

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module, Sequential
    from transformers import PreTrainedModel
    from transformers.utils.generic import ModelOutput

_TRANSITIONS = re.compile(r"transition|(^|\.)trans(_?(mat|param|score)\w*)?$|crf", re.IGNORECASE)


class TorchRuntime(Runtime):
    """A torch model as a `Runtime`."""

    def __init__(self, model: "Module") -> None:
        self._model = model
        self._inner = _unwrap(model)
        self.name = type(self._inner).__name__
        self.config = self._inner.config
        adapter = getattr(self._inner, "active_peft_config", None)
        self.prompt_length = getattr(adapter, "num_virtual_tokens", None) or 0
        self._probe: dict[str, Array] = {}

    def accepted_inputs(self, names: list[str]) -> set[str]:
        forward = self._inner.forward
        # A compiled or hooked model's `forward` is no plain method. A cache would keep it alive.
        method = getattr(forward, "__func__", None)
        accepted = _parameters_of(method) if method else _parameters_of.__wrapped__(forward)
        return {name for name in names if accepted is None or name in accepted}

    def run(self, inputs: Mapping[str, Array]) -> "ModelOutput":
        outputs: ModelOutput = self._model(**self._tensors(inputs))
        return outputs

    def log_probabilities(
        self, inputs: Mapping[str, Array], rows: Array, columns: Array, ids: Array
    ) -> Array:
        self._probe = self._probe or {
            name: values[:1, :6].copy() for name, values in inputs.items()
        }
        if self._head is None:
            logits = self.run(inputs)[0][rows, columns]
        else:
            logits = self._head(self._inner.base_model(**self._tensors(inputs))[0][rows, columns])
        return logits.float().log_softmax(-1)[:, ids].cpu().numpy()  # type: ignore[no-any-return]

    @cached_property
    def _head(self) -> "Module | None":
        """The layers after the encoder, if they give the model's own logits for single positions.

        transformers has no common name for them, so they are tried on a few tokens.
        """
        torch = require("torch", "Predicting")
        model = self._inner
        head: Sequential = torch.nn.Sequential(
            *(child for child in model.children() if child is not model.base_model)
        )
        batch = self._tensors(self._probe)
        with suppress(AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            whole = model(**batch)[0][0, 1:]
            alone = head(model.base_model(**batch)[0][0, 1:])
            # Matmul rounding varies with the shape.
            rounding = 1e-4 + 4 * torch.finfo(whole.dtype).eps
            if len(head) and (alone - whole).abs().max() <= rounding * whole.abs().max():
                return head
        return None

    def has_language_head(self) -> bool:
        return getattr(self._inner, "get_output_embeddings", lambda: None)() is not None

    def is_causal(self) -> bool:
        """Count a model that generates as causal, except one like BART, which also fills masks."""
        generates = getattr(self._inner, "can_generate", bool)()
        has_masked_kind = type(self.config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
        return super().is_causal() or (generates and not has_masked_kind)

    def has_crf(self) -> bool:
        """Look beside the encoder for a square table that is named like a CRF's transitions."""
        model = self._without_adapter
        encoder = getattr(model, "base_model", None)
        tables = [*model.named_parameters(recurse=False), *model.named_buffers(recurse=False)]
        for name, child in model.named_children():
            if child is not encoder:
                tables += [*child.named_parameters(name), *child.named_buffers(name)]
        squares = [name for name, table in tables if table.shape == table.shape[:1] * 2]
        return any(map(_TRANSITIONS.search, squares))

    @contextmanager
    def predicting(self) -> Iterator[None]:
        training = [module for module in self._model.modules() if module.training]
        try:
            for module in training:  # Not `eval()`, whose side effects could not be undone.
                module.training = False
            with require("torch", "Predicting").no_grad():
                yield
        finally:
            for module in training:
                module.training = True

    @property
    def _without_adapter(self) -> "Module":
        get_base_model = getattr(self._inner, "get_base_model", None)  # A PEFT model has this.
        return get_base_model() if get_base_model else self._inner

    def _first_position(self) -> int:
        """Return the first token's position. RoBERTa and its like start after the padding id."""
        model = self._without_adapter
        embeddings = getattr(getattr(model, "base_model", model), "embeddings", None)
        table = getattr(embeddings, "position_embeddings", None)
        padding_index = getattr(table, "padding_idx", None)
        return 0 if padding_index is None else int(padding_index) + 1

    def _tensors(self, arrays: Mapping[str, Array]) -> dict[str, "Tensor"]:
        # A plain module has no `device`. An offloaded model's hooks move the inputs themselves.
        device = getattr(self._inner, "device", None) or next(self._inner.parameters()).device
        device = "cpu" if device.type == "meta" else device
        from_numpy = require("torch", "Predicting").from_numpy
        return {name: from_numpy(values).to(device) for name, values in arrays.items()}


def _unwrap(model: object) -> "PreTrainedModel":
    """Return the model that has the configuration, which `DataParallel` does not pass on."""
    torch = require("torch", "Predicting with a model that is not exported")
    inner = model
    while isinstance(inner, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        inner = inner.module
    if isinstance(inner, torch.nn.Module) and hasattr(inner, "config"):
        return cast("PreTrainedModel", inner)  # Or a module of the user's that acts as one.
    if isinstance(model, str):
        advice = f"Load it first, with an Auto class's from_pretrained({model!r})."
    else:
        advice = (
            "For ONNX, use ExportedModel. With any other runtime, run it on the windows of "
            "encode_entities or encode_questions, and pass the logits to decode_entities or "
            "decode_answers."
        )
    raise TypeError(f"model must be a transformers model, not a {type(model).__name__}. {advice}")


@lru_cache(maxsize=16)
def _parameters_of(function: Callable[..., object]) -> set[str] | None:
    """Return the names of a function's parameters, or None if it takes any keyword."""
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return None
    return set(parameters)
