"""A padded batch as the kind of tensor that `return_tensors` names."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from transformers import BatchEncoding

from extra_tokenizers.collators import names
from extra_tokenizers.utils.optional import require
from extra_tokenizers.utils.tensor_types import to_tensors


def convert(batch: Any, kind: str | None, declared: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the arrays. Floats get the framework's usual type, unless a `Field` names one."""
    converted = dict(batch)
    for name, value in converted.items():
        field: Any = declared.get(name)
        if isinstance(value, BatchEncoding):
            converted[name] = BatchEncoding(convert(value, kind, field or {}))
        elif isinstance(value, np.ndarray) and kind != "np":
            aliases = [declared.get(alias) for alias in names.LABEL_ALIASES if name == "labels"]
            is_exact = any(isinstance(getattr(f, "dtype", None), str) for f in (field, *aliases))
            converted[name] = _convert_array(name, value, kind, is_exact)
    return converted


def _convert_array(name: str, value: Any, kind: str | None, is_exact: bool) -> Any:
    if kind is None:
        ragged = value.dtype == object
        return (
            [_convert_array(name, row, None, True) for row in value] if ragged else value.tolist()
        )
    if value.dtype == object:
        raise ValueError(f"The rows of {name!r} differ in length, so a tensor needs padding=True.")
    floats = value.dtype.kind == "f" and not is_exact
    if kind == "tf":
        import tensorflow as tf

        return tf.convert_to_tensor(value.astype(np.float32) if floats else value)
    tensor = to_tensors({name: value}, kind)[name]
    return tensor.to(require("torch", kind).get_default_dtype()) if floats else tensor
