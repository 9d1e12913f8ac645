"""Turning a published checkpoint into a folder that the plain Auto classes load."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from safetensors import SafetensorError, safe_open

from extra_tokenizers.checkpoint import Checkpoint, saving
from extra_tokenizers.checkpoint.files import check_not_pointer, write_json
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.dallebart.tokenizer import DalleBartTokenizer, full_name
from extra_tokenizers.dallebart.word_list import FILENAME as WORD_LIST
from extra_tokenizers.optional import require
from extra_tokenizers.registry import MODELS

_FUSION_WEIGHT = "embeddings.pinyin_embeddings.conv.weight"


def load_tokenizer(source: str) -> ChineseBertTokenizer | DalleBartTokenizer:
    """Whichever of our tokenizers the checkpoint is for, even if it calls itself `bert`."""
    checkpoint = Checkpoint.take(full_name(source), {})
    model_type = checkpoint.json("config.json").get("model_type")
    named = checkpoint.json("tokenizer_config.json").get("tokenizer_class") or ""
    if model_type == "dallebart" or named.startswith("DalleBart"):
        return DalleBartTokenizer.from_pretrained(source)
    if model_type not in (None, "bert", "chinesebert"):
        raise ValueError(f"{source} is a {model_type!r} checkpoint, not ChineseBERT or DalleBart.")
    if model_type is None and checkpoint.find("merges.txt"):
        return DalleBartTokenizer.from_pretrained(source)
    return ChineseBertTokenizer.from_pretrained(source)


def convert(source: str, dest: Path, report: Callable[[str], None]) -> None:
    """Write the converted checkpoint to `dest`, whole or not at all. `report` hears each step."""
    checkpoint, dest = Checkpoint.take(full_name(source), {}), dest.resolve()
    if dest.exists() and (not dest.is_dir() or any(dest.iterdir())):
        raise ValueError(f"{dest} exists and is not an empty folder. Choose another destination.")
    if checkpoint.is_local and dest.is_relative_to(Path(source).resolve()):
        raise ValueError(f"{dest} is inside the source, which is never changed. Choose another.")

    report("Reading the tokenizer")
    tokenizer = load_tokenizer(source)
    config = checkpoint.json("config.json")
    with _appearing_whole(dest) as folder:
        if isinstance(tokenizer, DalleBartTokenizer):
            report("Fetching the word list")
            if word_list := checkpoint.find(WORD_LIST):
                check_not_pointer(word_list)
            else:
                report(f"The source has no {WORD_LIST}: the first hashtag will download it")
        else:
            _write_weights(checkpoint, config, folder, report)
            config = config and _our_config(config)
        report("Writing the tokenizer")
        tokenizer.save_pretrained(folder)
        if config:
            write_json(folder / "config.json", config, indent=2)


@contextmanager
def _appearing_whole(dest: Path) -> Iterator[Path]:
    """A folder beside `dest` that takes its name once the block has ended well."""
    dest.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{dest.name}-", dir=dest.parent) as scratch:
        folder = Path(scratch, "converted")
        folder.mkdir()
        yield folder
        if dest.exists():
            dest.rmdir()
        folder.rename(dest)


def _our_config(config: dict[str, Any]) -> dict[str, Any]:
    renamed = [
        name.replace("GlyceBert", "ChineseBert") for name in config.get("architectures") or []
    ]
    kept = {
        key: value
        for key, value in config.items()
        if key not in ("tokenizer_class", "_name_or_path")
    }
    architectures = [name for name in renamed if name in MODELS] or ["ChineseBertForMaskedLM"]
    return (
        kept | {"architectures": architectures} | saving.hub_settings("chinesebert", "config.json")
    )


def _write_weights(
    checkpoint: Checkpoint, config: dict[str, Any], folder: Path, report: Callable[[str], None]
) -> None:
    report("Fetching the weights")
    path = checkpoint.find("model.safetensors") or checkpoint.find("pytorch_model.bin")
    if path is None:
        for other in (
            "model.safetensors.index.json",
            "pytorch_model.bin.index.json",
            "model_state.pdparams",
        ):
            if checkpoint.find(other):
                raise ValueError(
                    f"{checkpoint.name} has its weights in {other}, but only a single "
                    "pytorch_model.bin or model.safetensors can be converted."
                )
        report("The source has no weights: converting its tokenizer and configuration only")
        return
    if not config:
        raise OSError(f"{checkpoint.name} has weights but no config.json.")
    check_not_pointer(path)
    report(f"Writing the weights from {path.name} ({path.stat().st_size / 1e6:,.0f} MB)")
    target = folder / "model.safetensors"
    if path.suffix == ".bin":
        _rewrite_as_safetensors(path, target)
    else:
        shutil.copyfile(path, target)
    try:
        with safe_open(target, "np") as weights:
            names = set(weights.keys())
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged or cut off: {error}") from None
    if not names & {_FUSION_WEIGHT, f"bert.{_FUSION_WEIGHT}"}:
        raise ValueError(f"{path} is not ChineseBERT: it has no bert.{_FUSION_WEIGHT}.")


def _rewrite_as_safetensors(source: Path, target: Path) -> None:
    torch = require("torch", f"Converting {source.name}")
    from safetensors.torch import save_file

    try:
        weights = torch.load(source, map_location="cpu", weights_only=True)
        # Tied weights share memory, which safetensors refuses.
        copies = {name: weight.contiguous().clone() for name, weight in weights.items()}
    except Exception as error:
        raise ValueError(
            f"{source} is cut off, or holds something other than plain tensors by name "
            f"({type(error).__name__})."
        ) from error
    save_file(copies, target, metadata={"format": "pt"})
    target.chmod(target.parent.stat().st_mode & 0o666)  # safetensors leaves it to the owner alone.
