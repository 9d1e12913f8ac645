"""The files of a tokenizer that a user has written: its `extra_files`, and a stock vocabulary."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from extra_tokenizers.checkpoint.contents import TokenizerFiles
from extra_tokenizers.checkpoint.files import check_not_pointer
from extra_tokenizers.checkpoint.vocabularies import fill_gaps, read_vocab
from extra_tokenizers.utils.aliases import FilePath


def find(files: TokenizerFiles, names: Sequence[str], given: Mapping[str, Any]) -> dict[str, Any]:
    """The checkpoint's path for each name, unless the caller has given one."""
    paths = {name: given.get(name) or files.find(name) for name in names}
    for name, path in paths.items():
        if path is None:
            raise OSError(f"{files.checkpoint.name} lacks {name}, which this tokenizer needs.")
    return paths


def read(names: Sequence[str], given: Mapping[str, FilePath | bytes]) -> dict[str, bytes]:
    """The contents, which then go with the tokenizer into its pickle and its fingerprint."""
    contents = {}
    for name in names:
        source = given.get(name)
        if source is None:
            raise TypeError(f"This tokenizer needs files={{{name!r}: path}}.")
        if not isinstance(source, bytes):
            check_not_pointer(source)
            source = Path(source).read_bytes()
        contents[name] = source
    return contents


def write(contents: Mapping[str, bytes], folder: Path, prefix: str) -> list[Path]:
    paths = [folder / f"{prefix}{name}" for name in contents]
    for path, content in zip(paths, contents.values(), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return paths


def find_vocabulary(
    files: TokenizerFiles, stock_class: Any, arguments: dict[str, Any]
) -> dict[str, Any]:
    """The arguments that give a stock class the checkpoint's vocabulary."""
    kind = getattr(stock_class.model, "__name__", None)
    owner = stock_class.__name__
    if kind not in ("WordPiece", "BPE"):
        raise TypeError(
            f"Only WordPiece and BPE vocabularies can be loaded, but {owner} has {kind}."
        )
    if "max_position_embeddings" in files.config:
        files.settings.setdefault("model_max_length", files.config["max_position_embeddings"])
    given_path = arguments.pop("vocab_file", None)
    model = None if given_path else files.backend_model(kind, owner)
    if kind == "WordPiece":
        if model:
            vocab = model["vocab"]
        else:
            path = given_path or files.require("vocab.txt", owner)
            vocab = read_vocab(path, files.unk_token(arguments, "[UNK]"))
        return {
            "vocab": fill_gaps(vocab, {index: token for token, index in files.added_ids().items()})
        }
    if model:
        merges = [
            merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"]
        ]
        return {"vocab": model["vocab"], "merges": [*map(tuple, merges)]}
    vocab_path = given_path or files.require("vocab.json", owner)
    merges_path = arguments.pop("merges_file", None) or files.require("merges.txt", owner)
    return {"vocab": str(vocab_path), "merges": str(merges_path)}
