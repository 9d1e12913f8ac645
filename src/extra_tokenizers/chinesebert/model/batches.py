"""Validating the ids that reach a model, and keeping a masked token's pinyin from it."""

import torch
from torch import Tensor

from extra_tokenizers.pinyin.syllables import WIDTH

_ADVICE = (
    "Build the batch with ChineseBertTokenizer, as in "
    "`model(**tokenizer(texts, padding=True, return_tensors='pt'))`, or collate its output with "
    "DataCollatorWithExtraFields."
)
_WHY_MISSING = {
    "input_ids": "The glyphs are looked up by them, so inputs_embeds is not enough.",
    "pinyin_ids": "Trainer drops the columns that a model's own forward does not name, and "
    "**kwargs is not enough: name pinyin_ids there, or set remove_unused_columns=False.",
}


def check_ids(
    input_ids: Tensor | None, pinyin_ids: Tensor | None, dims: int = 2
) -> tuple[Tensor, Tensor]:
    """Both as int64, with flat `pinyin_ids` folded to eight a token."""
    ids = _as_ids("input_ids", input_ids)
    pinyin = _as_ids("pinyin_ids", pinyin_ids)
    if ids.dim() != dims:
        raise ValueError(
            f"input_ids has the shape {list(ids.shape)}, but needs {dims} dimensions. {_ADVICE}"
        )
    folded = (*ids.shape, WIDTH)
    flat = (*ids.shape[:-1], ids.shape[-1] * WIDTH)
    if pinyin.shape not in (folded, flat) and (1, *pinyin.shape) != flat:
        raise ValueError(
            f"pinyin_ids has the shape {list(pinyin.shape)}, but input_ids of the shape "
            f"{list(ids.shape)} need {list(folded)}, or {list(flat)} if flat. {_ADVICE}"
        )
    return ids, pinyin.reshape(folded)


def leaks(input_ids: Tensor, pinyin_ids: Tensor, mask_id: int) -> bool:
    """Whether a `[MASK]` has pinyin. False where the values cannot be looked at."""
    if input_ids.is_meta or torch.compiler.is_compiling():
        return False
    is_traced = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
    return not is_traced and bool(pinyin_ids[input_ids == mask_id].any())


def hide_answers(input_ids: Tensor, pinyin_ids: Tensor, labels: Tensor, mask_id: int) -> Tensor:
    """The pinyin, with zeros at every replaced token if a `[MASK]` in the batch still has its own.

    Such a mask shows that the collator knew nothing of pinyin, so its random tokens leak too:

        input_ids    [MASK]  猫     重      行
        labels       银      行     重      -100
        pinyin_ids   yin2    hang2  chong2  xing2
        result       0       0      chong2  xing2

    There is no branch on the values, so this compiles, and does not wait for a GPU.
    """
    labels = labels.to(input_ids.device).reshape(input_ids.shape)
    is_mask = input_ids == mask_id
    batch_leaks = (is_mask & pinyin_ids.ne(0).any(dim=-1)).any()
    is_replaced = is_mask | ((labels != -100) & (labels != input_ids))
    return pinyin_ids.masked_fill((is_replaced & batch_leaks).unsqueeze(-1), 0)


def _as_ids(name: str, ids: object) -> Tensor:
    if ids is None:
        raise ValueError(f"ChineseBERT needs {name}, and got none. {_ADVICE} {_WHY_MISSING[name]}")
    if not isinstance(ids, Tensor) or ids.is_floating_point() or ids.dtype == torch.bool:
        found = ids.dtype if isinstance(ids, Tensor) else type(ids).__name__
        raise ValueError(f"{name} must be a tensor of integers, not {found}. {_ADVICE}")
    return ids.long()
