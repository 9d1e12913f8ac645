"""Writing a saved folder whole or not at all, with the loader module that it needs."""

import os
import re
import secrets
import shutil
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast

from extra_tokenizers.checkpoint import backend_parts
from extra_tokenizers.checkpoint.contents import LEGACY_FILES, SETTINGS, TEMPLATE, TEMPLATES
from extra_tokenizers.checkpoint.files import checksum, read_json, write_json
from extra_tokenizers.checkpoint.record import BACKEND_PARTS, CLASS, FILES, RECORD
from extra_tokenizers.utils.aliases import JsonObject, Options


@cache
def hub_folder(model_type: str) -> Path:
    """Find `hub_configs/<model_type>`: in the installed package, or at the top of a checkout."""
    package = Path(__file__).parents[1]
    root = package if (package / "hub_configs").is_dir() else package.parents[1]
    return root / "hub_configs" / model_type


def hub_settings(model_type: str, filename: str) -> JsonObject:
    """Read the keys that make the Auto classes load this package."""
    return read_json(hub_folder(model_type) / filename)


def is_ours(cls: type) -> bool:
    """Whether this package defines the class. A user's subclass is saved with its own code."""
    return cls.__module__.startswith("extra_tokenizers.")


def write_loader(model_type: str, folder: Path) -> Path:
    """Copy the module that `auto_map` points to."""
    name = f"load_{model_type}.py"
    return shutil.copyfile(hub_folder(model_type) / name, folder / name)


def warn_beside_other_model(model_type: str, folder: Path) -> None:
    """Warn of saving beside another `model_type`, for which transformers skips our loader."""
    config = folder / "config.json"
    found = read_json(config).get("model_type") if config.is_file() else None
    if found not in (None, model_type):
        warnings.warn(
            f"{config} says model_type={found!r}. A program that neither imports extra_tokenizers "
            "nor passes trust_remote_code=True will silently get a generic tokenizer from this "
            "folder. Save to a folder of its own, or use `extra-tokenizers convert`.",
            stacklevel=2,
        )


def save(
    side_files: Iterable[str],
    stock_save: Callable[..., tuple[str, ...]],
    folder: Path,
    prefix: str,
    push_to_hub: bool,
    options: Options,
) -> tuple[str, ...]:
    """Let `stock_save` write into a staging folder, move its files into place, and push them."""
    with staging(folder) as staged:
        written = [Path(name).relative_to(staged) for name in stock_save(staged, **options)]
        install(staged, folder, prefix, side_files)
    if push_to_hub:
        with staging(folder) as staged:
            stock_save(staged, push_to_hub=True, **{"repo_id": folder.name} | options)
    return tuple(str(folder / name) for name in written)


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Make an empty folder inside `folder`, from which files can be renamed into place."""
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder, ".saving-") as scratch, os_errors(folder):
        yield scratch


@contextmanager
def scratch_folder(parent: Path, prefix: str) -> Iterator[Path]:
    """Make a temporary folder with the usual permissions.

    On Windows, `tempfile`'s are for their owner alone, and a file keeps that when it is moved out.
    """
    scratch = parent / f"{prefix}{secrets.token_hex(8)}"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def os_errors(folder: Path) -> Iterator[None]:
    """Turn what tokenizers and safetensors raise for a full disk into an `OSError`."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        # Rust writes an I/O error as "(os error 28)", or as "Os { code: 28, ...".
        match = re.search(r"\((?:os error|Os \{ code:) (\d+)", str(error))
        if not match:
            raise
        code = int(match[1])
        if sys.platform == "win32":  # It is a Win32 code there, from which Python finds the errno.
            raise OSError(None, str(error), str(folder), code) from error
        raise OSError(code, os.strerror(code), str(folder)) from error


def seal(tokenizer: PreTrainedTokenizerFast, staged: Path, prefix: str, record: JsonObject) -> None:
    """Write the record, with a checksum of each file that loading reads, into the settings."""
    path = staged / f"{prefix}{SETTINGS}"
    settings = read_json(path)
    names = [name for name in _files_in(staged) if name != path.name and not name.endswith(".py")]
    checksums = {name.removeprefix(prefix): checksum(staged / name) for name in names}
    record = record | {FILES: checksums, CLASS: type(tokenizer).__name__}
    changed_parts = backend_parts.find_changed(tokenizer, settings)
    if changed_parts:
        record[BACKEND_PARTS] = changed_parts
    write_json(
        path, settings | {RECORD: record, "tokenizer_class": type(tokenizer).__name__}, indent=2
    )


def install(staged: Path, folder: Path, prefix: str, side_files: Iterable[str]) -> None:
    """Move the staged files into `folder`, and remove an earlier save's that would override them.

    An error undoes the moves. The settings go first, so that their checksums reveal a save
    that is killed halfway.
    """
    new = sorted(_files_in(staged), key=lambda name: name != f"{prefix}{SETTINGS}")
    old = [f"{prefix}{name}" for name in (*LEGACY_FILES, TEMPLATE, *side_files)]
    old += [path.relative_to(folder).as_posix() for path in folder.glob(f"{prefix}{TEMPLATES}")]
    names = [*dict.fromkeys([*new, *old])]
    backups = {name: staged / f"earlier-{index}" for index, name in enumerate(names)}
    fresh = [name for name in names if not (folder / name).exists()]
    for name in names:
        with suppress(OSError):  # It may be new, or on a file system without hard links.
            backups[name].hardlink_to(folder / name)
    try:
        for name in names:
            if name in new:
                (folder / name).parent.mkdir(exist_ok=True)
                (staged / name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)
    except BaseException:
        for name in reversed(names):
            if name in fresh:
                (folder / name).unlink(missing_ok=True)
            elif backups[name].exists():
                backups[name].replace(folder / name)
        raise


def _files_in(folder: Path) -> list[str]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return [path.relative_to(folder).as_posix() for path in paths]
