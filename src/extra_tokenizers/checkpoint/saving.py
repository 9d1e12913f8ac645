"""What a saved folder holds beyond transformers' files: a loader module and a version record."""

import shutil
import unicodedata
import warnings
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from extra_tokenizers import version
from extra_tokenizers.checkpoint.files import read_json

RECORD = "extra_tokenizers"
"""The key of the version record in `tokenizer_config.json`."""
FORMAT_VERSION = 1


@cache
def hub_folder(model_type: str) -> Path:
    """`hub_configs/<model_type>`: inside the installed package, or at the top of a checkout."""
    package = Path(__file__).parents[1]
    root = package if (package / "hub_configs").is_dir() else package.parents[1]
    return root / "hub_configs" / model_type


def hub_settings(model_type: str, filename: str) -> dict[str, Any]:
    """The keys that send the Auto classes to us."""
    return read_json(hub_folder(model_type) / filename)


def write_loader(model_type: str, folder: Path) -> Path:
    """Copy the module that `auto_map` points to."""
    name = f"load_{model_type}.py"
    return shutil.copyfile(hub_folder(model_type) / name, folder / name)


def warn_beside_other_model(model_type: str, folder: Path) -> None:
    """Beside a model type that it knows, transformers skips our loader without asking."""
    config = folder / "config.json"
    found = read_json(config).get("model_type") if config.is_file() else None
    if found not in (None, model_type):
        warnings.warn(
            f"{config} says model_type={found!r}. A program that neither imports extra_tokenizers "
            "nor passes trust_remote_code=True will silently get a generic tokenizer from this "
            "folder. Save to a folder of its own, or use `extra-tokenizers convert`.",
            stacklevel=2,
        )


def installed(*libraries: str) -> dict[str, str]:
    """The installed version of each library."""
    return {name: metadata.version(name) for name in libraries}


def make_record(libraries: dict[str, str]) -> dict[str, Any]:
    """The saved format, and the versions of everything that decides the output."""
    versions = libraries | installed("tokenizers")
    versions |= {"extra-tokenizers": version.__version__, "unicode": unicodedata.unidata_version}
    return {"format_version": FORMAT_VERSION, "versions": versions}


def check_record(record: Any, source: str) -> None:
    """Refuse a record that this release cannot be sure to understand."""
    saved = record.get("format_version") if isinstance(record, dict) else None
    if type(saved) is int and saved > FORMAT_VERSION:
        raise ValueError(
            f"{source} has format version {saved}, which is newer than the {FORMAT_VERSION} that "
            f"extra-tokenizers {version.__version__} reads. Upgrade extra-tokenizers."
        )
    if type(saved) is not int or not isinstance(record.get("versions"), dict):
        raise ValueError(f"{source}: {RECORD!r} must hold a format_version and versions.")


def warn_on_drift(saved: dict[str, Any], current: dict[str, Any], source: str) -> None:
    """Warn of each difference between two records that could change the output."""
    changes = []
    for name, now in current["versions"].items():
        then = str(saved["versions"].get(name, now))
        # Our own releases keep the output, and Unicode's only assign new characters.
        harmless = name in ("extra-tokenizers", "unicode") or (
            name == "tokenizers" and then.split(".")[0] == now.split(".")[0]
        )
        if then != now and not harmless:
            changes.append(f"{name} {then} (now {now})")
    if changes:
        warnings.warn(
            f"{source} was saved with {', '.join(changes)}. Some texts may be encoded differently; "
            "go back to the saved versions to rule that out.",
            stacklevel=3,
        )
