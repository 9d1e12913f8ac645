"""The arguments that reach a model."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import torch
from torch import Tensor

from extra_tokenizers.pinyin.syllables import WIDTH

Forward = TypeVar("Forward", bound=Callable[..., Any])

_ADVICE = (
    "Build the batch with ChineseBertTokenizer, as in "
    "`model(**tokenizer(texts, padding=True, return_tensors='pt'))`, or collate its output with "
    "DataCollatorWithExtraFields."
)


def in_either_order(forward: Forward) -> Forward:
    """Let a `forward` that has `pinyin_ids` second, as the authors' does, take BERT's order too."""

    @wraps(forward)
    def reordering(self: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) > 1 and ("pinyin_ids" in kwargs or _is_berts_order(*args)):
            args = (args[0], kwargs.pop("pinyin_ids", None), *args[1:])
        return forward(self, *args, **kwargs)

    return reordering  # type: ignore[return-value]


def _is_berts_order(input_ids: Any, second: Any, *others: Any) -> bool:
    if second is None and any(other is not None for other in others):
        raise TypeError(
            "The second argument is None, which could be pinyin_ids or, in BERT's order, "
            "attention_mask. Pass the later arguments by name."
        )
    if not (isinstance(input_ids, Tensor) and isinstance(second, Tensor)):
        return False
    is_attention_pattern = input_ids.dim() == 2 and second.dim() == 4
    return is_attention_pattern or second.shape == input_ids.shape


def check_ids(
    input_ids: Tensor | None, pinyin_ids: Tensor | None, dims: int = 2
) -> tuple[Tensor, Tensor | None]:
    """Check both, and return them as int64, with eight `pinyin_ids` for each token.

    Empty `pinyin_ids` count as none.
    """
    if input_ids is None:
        raise ValueError(
            "ChineseBERT needs input_ids, and got none. The glyphs are looked up by them, so "
            "pass them beside inputs_embeds."
        )
    ids = _as_ids("input_ids", input_ids)
    if ids.dim() != dims:
        raise ValueError(
            f"input_ids has the shape {list(ids.shape)}, but needs {dims} dimensions. {_ADVICE}"
        )
    if pinyin_ids is None or (isinstance(pinyin_ids, Tensor) and pinyin_ids.numel() == 0):
        return ids, None
    pinyin = _as_ids("pinyin_ids", pinyin_ids)
    folded = (*ids.shape, WIDTH)
    flat = (*ids.shape[:-1], ids.shape[-1] * WIDTH)
    if pinyin.shape not in (folded, flat) and (1, *pinyin.shape) != flat:
        raise ValueError(
            f"pinyin_ids has the shape {list(pinyin.shape)}, but input_ids of the shape "
            f"{list(ids.shape)} need {list(folded)}, or {list(flat)} if flat. {_ADVICE}"
        )
    return ids, pinyin.reshape(folded)


def _as_ids(name: str, ids: object) -> Tensor:
    if not isinstance(ids, Tensor) or ids.is_floating_point() or ids.dtype == torch.bool:
        found = ids.dtype if isinstance(ids, Tensor) else type(ids).__name__
        raise ValueError(f"{name} must be a tensor of integers, not {found}. {_ADVICE}")
    return ids.long()
