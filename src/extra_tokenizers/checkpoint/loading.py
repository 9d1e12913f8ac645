"""`from_pretrained` for both tokenizers."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from extra_tokenizers.checkpoint import backend_parts, record
from extra_tokenizers.checkpoint.contents import TokenizerFiles
from extra_tokenizers.checkpoint.files import FilePath
from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.validation.options import AUTO_ARGUMENTS, check_spelling, warn_of_unused


def load(cls: Any, stock_load: Callable[..., Any], name: FilePath, kwargs: dict[str, Any]) -> Any:
    """Read and check a checkpoint's files, then let `stock_load` build the tokenizer from them."""
    for key in AUTO_ARGUMENTS:
        kwargs.pop(key, None)
    check_spelling(kwargs, cls._options)
    is_file = Path(name).is_file()
    checkpoint = Checkpoint.take(Path(name).parent if is_file else name, kwargs)
    given = dict(kwargs)
    files = TokenizerFiles(checkpoint, look_for_backend=not is_file)
    if is_file and Path(name).name.endswith("tokenizer.json"):
        files.backend_file = Path(name)
    elif is_file:
        kwargs["vocab_file"] = name
    if kwargs.get("tokenizer_file"):
        files.backend_file = Path(kwargs.pop("tokenizer_file"))
    max_len = kwargs.pop("max_len", None)
    if max_len is not None:
        kwargs.setdefault("model_max_length", max_len)

    files.read_settings(cls._options)
    arguments = cls._read_files(files, kwargs)
    with TemporaryDirectory() as folder:
        added_ids = files.stage(Path(folder))
        tokenizer = stock_load(folder, arguments)
    tokenizer.name_or_path = str(name)
    tokenizer.init_kwargs.update(name_or_path=str(name), is_local=checkpoint.is_local)

    for token, index in added_ids.items():
        actual = tokenizer.backend_tokenizer.token_to_id(token)
        if actual != index:
            raise ValueError(
                f"{name} gives the added token {token!r} the id {index}, but with this "
                f"vocabulary it gets {actual}. Its tokenizer files do not belong together."
            )
    saved = files.settings.get(record.RECORD)
    if saved:
        record.warn_on_drift(saved, tokenizer.init_kwargs[record.RECORD], str(name))
        changed_parts = saved.get(record.BACKEND_PARTS)
        if changed_parts:
            backend_parts.restore(tokenizer, changed_parts, files.settings, files.backend)
    files.warn_of_unknown()
    warn_of_unused(tokenizer, given, cls._options)
    return tokenizer
