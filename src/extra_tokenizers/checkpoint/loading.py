"""`from_pretrained` for our tokenizers."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast

from extra_tokenizers.checkpoint import backend_parts, own_files, record
from extra_tokenizers.checkpoint.contents import Layout, TokenizerFiles
from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.utils.aliases import FilePath
from extra_tokenizers.validation.options import AUTO_ARGUMENTS, check_spelling, warn_of_unused


class FileReader(NamedTuple):
    """What loading needs to know of a tokenizer's class."""

    options: tuple[str, ...]
    """The names of its own options."""
    layout: Layout
    read_files: Callable[[TokenizerFiles, dict[str, Any]], dict[str, Any]]
    """Gives the caller's arguments, with the vocabulary and the side files added."""
    extra_files: tuple[str, ...]


def load(
    reader: FileReader, stock_load: Callable[..., Any], name: FilePath, kwargs: dict[str, Any]
) -> Any:
    """Read and check a checkpoint's files, then let `stock_load` build the tokenizer from them."""
    is_from_auto_class = kwargs.get("_from_auto")
    for key in AUTO_ARGUMENTS:
        kwargs.pop(key, None)
    check_spelling(kwargs, reader.options)
    folder = Path(name).parent if Path(name).is_file() else name
    checkpoint = Checkpoint.pop_from_options(folder, kwargs)
    given = dict(kwargs)
    # This name has no effect, and transformers would take the secret for a special token.
    kwargs.pop("use_auth_token", None)
    files = TokenizerFiles(checkpoint, reader.layout)
    _note_given_files(files, name, kwargs)
    max_len = kwargs.pop("max_len", None)
    if max_len is not None:
        kwargs.setdefault("model_max_length", max_len)

    files.read_settings(reader.options)
    if reader.extra_files:
        kwargs["files"] = own_files.find(files, reader.extra_files, kwargs.get("files") or {})
    arguments = reader.read_files(files, kwargs)
    with TemporaryDirectory() as staged:
        added_ids = files.stage(Path(staged))
        tokenizer = stock_load(staged, arguments)
    tokenizer.name_or_path = str(name)
    tokenizer.init_kwargs.update(name_or_path=str(name), is_local=checkpoint.is_local)

    _check_added_ids(tokenizer, added_ids)
    saved_record = files.settings.get(record.RECORD)
    if saved_record:
        if is_from_auto_class:
            record.check_outputs(saved_record, tokenizer._outputs(), str(name))
        record.warn_on_drift(saved_record, tokenizer.init_kwargs[record.RECORD], str(name))
        changed_parts = saved_record.get(record.BACKEND_PARTS)
        if changed_parts:
            backend_parts.restore(tokenizer, changed_parts, files.settings, files.backend)
    files.warn_of_unknown()
    warn_of_unused(tokenizer, given, reader.options)
    return tokenizer


def _note_given_files(files: TokenizerFiles, name: FilePath, kwargs: dict[str, Any]) -> None:
    """The caller may name a single file in place of a folder, or pass `tokenizer_file`."""
    if Path(name).is_file():
        files.look_for_backend = False
        if Path(name).name.endswith("tokenizer.json"):
            files.backend_file = Path(name)
        else:
            kwargs["vocab_file"] = name
    if kwargs.get("tokenizer_file"):
        files.backend_file = Path(kwargs.pop("tokenizer_file"))


def _check_added_ids(tokenizer: PreTrainedTokenizerFast, added_ids: dict[str, int]) -> None:
    for token, index in added_ids.items():
        actual = tokenizer.backend_tokenizer.token_to_id(token)
        if actual != index:
            raise ValueError(
                f"{tokenizer.name_or_path} gives the added token {token!r} the id {index}, but "
                f"with this vocabulary it gets {actual}. Its tokenizer files do not belong "
                "together."
            )
