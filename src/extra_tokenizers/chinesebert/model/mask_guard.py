"""Keeping a masked token's pinyin, which nearly gives the token away, from the encoder.

A collator or a user who knows nothing of pinyin writes `[MASK]` into `input_ids`, and leaves the
hidden character's pinyin in `pinyin_ids`. That is a leak.
"""

import torch
from torch import Tensor

from extra_tokenizers.chinesebert.config import USUAL_MASK_ID, ChineseBertConfig
from extra_tokenizers.chinesebert.model.embeddings import ChineseBertEmbeddings
from extra_tokenizers.chinesebert.model.tensor_reader import is_traced

_USUAL_SIZES = (21128, 23236)
"""The vocabularies of Chinese BERT and of ChineseBERT, whose mask has the usual id."""
_FEWEST_MASKS = 3
"""An id that replaces fewer tokens than this may be a collator's random token."""


def known_mask_id(config: ChineseBertConfig, embeddings: ChineseBertEmbeddings) -> int | None:
    """Return the mask's id if a tokenizer or the user has given it. The default is only a guess."""
    reading = embeddings.reading if embeddings.reader else None
    is_from_tokenizer = reading is not None and reading["mask_token_id"] == USUAL_MASK_ID
    is_guess = config.mask_token_id == USUAL_MASK_ID and not is_from_tokenizer
    return None if is_guess else config.mask_token_id


def without_leak(
    config: ChineseBertConfig,
    embeddings: ChineseBertEmbeddings,
    input_ids: Tensor,
    pinyin_ids: Tensor,
    attention_mask: Tensor | None,
) -> Tensor:
    """Return the pinyin that the encoder may see.

    If a mask has pinyin, the whole batch is read again from its ids. That also covers a collator's
    random tokens, and a neighbour whose reading depends on the hidden character. A model that
    cannot read, or must not read ahead, only zeroes the masks' pinyin.
    """
    mask_id = known_mask_id(config, embeddings)
    if mask_id is None:
        _check_earlier_mask(config, embeddings, input_ids, pinyin_ids)
        return pinyin_ids
    is_mask = input_ids == mask_id
    if embeddings.reader is None or config.is_decoder:
        return _zeroed(pinyin_ids, is_mask)
    has_leak = (is_mask & _has_pinyin(pinyin_ids)).any()
    # Looking at the answer would make a GPU wait, and would fix one branch in a traced graph.
    if not is_traced() and has_leak.is_cpu and not has_leak:
        return pinyin_ids
    read_again = embeddings.reader(input_ids, attention_mask).to(pinyin_ids.device)
    return torch.where(has_leak, read_again, pinyin_ids)


def _check_earlier_mask(
    config: ChineseBertConfig,
    embeddings: ChineseBertEmbeddings,
    input_ids: Tensor,
    pinyin_ids: Tensor,
) -> None:
    """Refuse pinyin under the id that was the mask before a resize.

    If tokens were only added, that is a leak. In a new vocabulary it is an ordinary token's pinyin.
    """
    earlier_id = embeddings.reading["mask_token_id"] if embeddings.reading else None
    if earlier_id is None or config.mask_token_id is None or is_traced():
        return
    if ((input_ids == earlier_id) & _has_pinyin(pinyin_ids)).any():
        raise _unknown_mask(f"This model was resized, and id {earlier_id} may still be its mask")


def without_answers(
    config: ChineseBertConfig,
    embeddings: ChineseBertEmbeddings,
    input_ids: Tensor,
    pinyin_ids: Tensor,
    labels: Tensor | None,
) -> Tensor:
    """Guard a masked LM further, and raise if it may have the wrong id for the mask.

    A model that cannot read gets zeros at each token that `labels` shows to be replaced:

        input_ids    [MASK]  猫     重      行
        labels       银      行     重      -100
        pinyin_ids   yin2    hang2  chong2  xing2
        result       0       0      chong2  xing2
    """
    mask_id = config.mask_token_id
    if mask_id is None:
        return pinyin_ids
    is_guess = known_mask_id(config, embeddings) is None and config.vocab_size not in _USUAL_SIZES
    is_replaced = input_ids == mask_id
    if labels is not None:
        labels = labels.to(input_ids.device).reshape(input_ids.shape)
        is_replaced = (labels != -100) & (labels != input_ids)

    if labels is not None and not is_traced():
        stand_in, count = _commonest(input_ids[is_replaced], preferred=mask_id)
        if stand_in != mask_id:
            has_pinyin = (is_replaced & (input_ids == stand_in) & _has_pinyin(pinyin_ids)).any()
            is_suspect = count >= _FEWEST_MASKS and not _may_be_typo(stand_in, embeddings)
            if has_pinyin and (is_guess or is_suspect):
                raise _unknown_mask(f"Id {stand_in} seems to be the mask here, and not {mask_id}")
            if is_guess:
                return pinyin_ids
    elif is_guess and (is_traced() or pinyin_ids.any()):
        raise _unknown_mask("This masked LM does not know which id is the mask")

    if embeddings.reader is not None:
        return pinyin_ids  # The encoder reads the batch again, if it has to.
    is_mask = input_ids == mask_id
    has_leak = (is_mask & _has_pinyin(pinyin_ids)).any()
    return _zeroed(pinyin_ids, (is_mask | is_replaced) & has_leak)


def _commonest(ids: Tensor, preferred: int) -> tuple[int, int]:
    """Return the commonest id and its count. `preferred` wins a tie."""
    counts = ids.bincount(minlength=preferred + 1)
    most = int(counts.max())
    return (preferred if counts[preferred] == most else int(counts.argmax())), most


def _may_be_typo(token_id: int, embeddings: ChineseBertEmbeddings) -> bool:
    """Whether the model knows that this id rightly has pinyin, as a character or `[UNK]` does.

    In spelling correction, such ids differ from their labels too.
    """
    if embeddings.reader is None or embeddings.reading is None:
        return False
    is_special = token_id in embeddings.reading["special_ids"]
    return is_special or bool(embeddings.reader(torch.tensor([[token_id]])).any())


def _unknown_mask(cause: str) -> ValueError:
    return ValueError(
        f"{cause}, so the pinyin of a masked token could give it away. Call "
        "model.set_tokenizer(tokenizer) once. If you mask the pinyin yourself, "
        "model.config.mask_token_id = None turns this guard off."
    )


def _has_pinyin(pinyin_ids: Tensor) -> Tensor:
    return pinyin_ids.ne(0).any(dim=-1)


def _zeroed(pinyin_ids: Tensor, is_hidden: Tensor) -> Tensor:
    return pinyin_ids.masked_fill(is_hidden.unsqueeze(-1), 0)
