"""Validating the ids that reach a model, with advice that fits the cause."""

import inspect
import sys
import traceback

import torch
from torch import Tensor

from extra_tokenizers.pinyin.syllables import WIDTH

_PUBLISHED_MASK_ID = 103
_ADVICE = (
    "Build the batch with ChineseBertTokenizer, as in "
    "`model(**tokenizer(texts, padding=True, return_tensors='pt'))`, or collate its output with "
    "DataCollatorWithExtraFields."
)


def check_ids(
    input_ids: Tensor | None, pinyin_ids: Tensor | None, dims: int = 2
) -> tuple[Tensor, Tensor]:
    """Both as int64, with flat `pinyin_ids` folded to eight a token."""
    ids, pinyin = _as_ids("input_ids", input_ids), _as_ids("pinyin_ids", pinyin_ids)
    if ids.dim() != dims:
        raise ValueError(
            f"input_ids has the shape {list(ids.shape)}, but needs {dims} dimensions. {_ADVICE}"
        )
    folded, flat = (*ids.shape, WIDTH), (*ids.shape[:-1], ids.shape[-1] * WIDTH)
    if pinyin.shape not in (folded, flat) and (1, *pinyin.shape) != flat:
        raise ValueError(
            f"pinyin_ids has the shape {list(pinyin.shape)}, but input_ids of the shape "
            f"{list(ids.shape)} need {list(folded)}, or {list(flat)} if flat. {_ADVICE}"
        )
    return ids, pinyin.reshape(folded)


def leaks(input_ids: Tensor, pinyin_ids: Tensor, labels: Tensor) -> bool:
    """Whether a `[MASK]` has pinyin. The model knows no vocabulary, so it has to spot that id."""
    if torch.compiler.is_compiling():
        return False
    labels = labels.reshape(input_ids.shape).to(input_ids.device)
    asked = labels >= 0
    stand_ins, counts = torch.unique(input_ids[asked & (input_ids != labels)], return_counts=True)
    # A random replacement, or a typo, is not drawn three times and for half of the changes.
    clear = len(counts) and counts.max() >= 3 and 2 * counts.max() > counts.sum()
    mask_id = stand_ins[counts.argmax()] if clear else _PUBLISHED_MASK_ID
    return bool(pinyin_ids[asked & (input_ids == mask_id)].any())


def _as_ids(name: str, ids: object) -> Tensor:
    if ids is None:
        raise ValueError(f"ChineseBERT needs {name}, and got none. {_why_missing(name)}")
    if not isinstance(ids, Tensor) or ids.is_floating_point() or ids.dtype == torch.bool:
        found = ids.dtype if isinstance(ids, Tensor) else type(ids).__name__
        raise ValueError(f"{name} must be a tensor of integers, not {found}. {_ADVICE}")
    return ids.long()


def _why_missing(name: str) -> str:
    """Blame `Trainer` if one is among the callers and has dropped the column."""
    trainer_class = getattr(sys.modules.get("transformers.trainer"), "Trainer", ())
    for frame, _ in traceback.walk_stack(None):
        trainer = frame.f_locals.get("self")
        if isinstance(trainer, trainer_class) and trainer.args.remove_unused_columns:
            model = getattr(trainer.model, "get_base_model", lambda: trainer.model)()  # noqa: B023
            if name not in inspect.signature(model.forward).parameters:
                return (
                    f"Trainer drops the columns that {type(model).__name__}.forward does not name, "
                    f"and **kwargs is not enough. Add a {name} parameter there and pass it on, or "
                    "set remove_unused_columns=False."
                )
    if name == "input_ids":
        return f"The glyphs are looked up by them, so inputs_embeds is not enough. {_ADVICE}"
    return _ADVICE
