"""Writing predicted tokens back into the raw text."""

from typing import Any

from transformers.utils.generic import to_py_obj

from extra_tokenizers.containers import as_list
from extra_tokenizers.inputs import check_text
from extra_tokenizers.pinyin.han import han_char, is_han


def rewrite(tokenizer: Any, text: Any, input_ids: Any) -> Any:
    """See `ChineseBertTokenizer.rewrite`."""
    ids = to_py_obj(input_ids)
    if not isinstance(ids, list):
        raise TypeError(f"input_ids must be a list, an array or a tensor, not {input_ids!r}.")
    if (texts := as_list(text)) is not None:
        if len(texts) != len(ids):
            raise ValueError(f"There are {len(texts)} texts but {len(ids)} rows of input_ids.")
        return [rewrite(tokenizer, *row) for row in zip(texts, ids, strict=True)]
    check_text(text, tokenizer.max_text_chars)
    if len(ids) == 1 and isinstance(ids[0], list):
        ids = ids[0]  # What a model gives for one text.
    if not all(type(index) is int for index in ids):
        raise TypeError(
            "input_ids must be one row of integers for each text. For logits, pass their argmax."
        )

    chars = list(text)
    for (start, end), old, new in _align(tokenizer, text, ids):
        if new == old or new == -100:
            continue
        token = tokenizer.convert_ids_to_tokens(new) if 0 <= new < 2**32 else None
        if token is None:
            raise ValueError(f"input_ids holds {new}, which is not an id of this vocabulary.")
        if end - start == 1 and is_han(text[start]) and (char := han_char(token)):
            chars[start] = char
    return "".join(chars)


def _align(tokenizer: Any, text: str, ids: list[int]) -> "zip[tuple[tuple[int, int], int, int]]":
    """Each token's span, its id, and the id that is in its place in `ids`."""
    ends = [tokenizer.cls_token_id, tokenizer.sep_token_id]
    may_be_cut = len(ids) == tokenizer.model_max_length or ids[:1] + ids[-1:] == ends
    cut = {"truncation": True, "max_length": len(ids)} if may_be_cut else {}
    encoded = tokenizer(text, return_offsets_mapping=True, verbose=False, **cut)
    count = len(encoded["input_ids"])
    if len(ids) < count:
        raise ValueError(
            f"input_ids has {len(ids)} ids, but the text has {count} tokens, special tokens "
            "included. A truncated row must still start with [CLS] and end with [SEP]."
        )
    ids = ids[-count:] if tokenizer.padding_side == "left" else ids[:count]
    return zip(encoded["offset_mapping"], encoded["input_ids"], ids, strict=True)
