"""The record in a saved `tokenizer_config.json`: its format, library versions and checksums."""

import unicodedata
import warnings
from collections.abc import Collection, Mapping
from importlib import metadata
from pathlib import Path

import transformers

from extra_tokenizers import version
from extra_tokenizers.checkpoint.files import checksum, read_json, read_text
from extra_tokenizers.utils.aliases import JsonObject

RECORD = "extra_tokenizers"
"""The key of the version record in `tokenizer_config.json`."""
FILES = "files"
"""The record's key for the checksums. Folders of 0.1.0 have none."""
BACKEND_PARTS = "backend_parts"
"""The record's key for the parts of `tokenizer.json` that the settings alone would not rebuild."""
OUTPUTS = "outputs"
"""The record's key for the names of the extra outputs. Folders before 0.6.0 have none."""
CLASS = "class"
"""The record's key for the name of the class that saved it. Folders before 0.7.0 have none."""
FORMAT_VERSION = 2
"""The format that is written. Earlier ones are read too."""


def installed(*libraries: str) -> dict[str, str]:
    """Return the installed version of each library."""
    return {name: metadata.version(name) for name in libraries}


def make_record(libraries: dict[str, str]) -> JsonObject:
    """Record the saved format, and the versions of everything that decides the output."""
    versions = libraries | installed("tokenizers")
    versions |= {"extra-tokenizers": version.__version__, "unicode": unicodedata.unidata_version}
    return {"format_version": FORMAT_VERSION, "versions": versions}


def is_copied(settings: Mapping[str, object]) -> bool:
    """Whether a stock tokenizer wrote these settings, and only copied the record in them.

    A stock class that is loaded from one of our folders keeps the keys that it does not know, and
    saves them again. The record then describes files that were not saved with it.
    """
    record = settings.get(RECORD)
    if not isinstance(record, dict):
        return False
    saved_by = str(settings.get("tokenizer_class"))
    if saved_by == record.get(CLASS) or saved_by.endswith("Fast"):  # A stock class drops that end.
        return False
    return saved_by in dir(transformers)


def is_own(settings: Mapping[str, object]) -> bool:
    """Whether an `ExtraTokenizer` wrote these settings."""
    return RECORD in settings and not is_copied(settings)


def check_record(record: object, source: str) -> None:
    """Refuse a record that this release cannot be sure to understand."""
    malformed = ValueError(f"{source}: {RECORD!r} must hold a format_version and versions.")
    if not isinstance(record, dict) or type(record.get("format_version")) is not int:
        raise malformed
    if record["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"{source} has format version {record['format_version']}, which is newer than the "
            f"{FORMAT_VERSION} that extra-tokenizers {version.__version__} reads. Upgrade "
            "extra-tokenizers."
        )
    mappings = record.get("versions"), record.get(FILES, {})
    lists = record.get(BACKEND_PARTS, []), record.get(OUTPUTS, [])
    if not all(isinstance(part, dict) for part in mappings):
        raise malformed
    if not all(isinstance(part, list) for part in lists):
        raise malformed


def check_outputs(saved: JsonObject, outputs: Collection[str], source: str) -> None:
    """Refuse a class that `AutoTokenizer` has chosen in place of a user's, if it gives less."""
    missing = [name for name in saved.get(OUTPUTS, []) if name not in outputs]
    if missing:
        raise ValueError(
            f"{source} was saved by a subclass of ExtraTokenizer that gives {missing[0]!r}, which "
            "the class that AutoTokenizer has found lacks. Load it with its own class, register "
            "that with AutoTokenizer, or pass trust_remote_code=True if the folder has its code."
        )


def check_checksum(path: Path, expected: str) -> None:
    """Refuse a file that is not the one that was saved."""
    if checksum(path) != expected:
        read = read_json if path.suffix == ".json" else read_text
        read(path)  # If the file cannot even be read, that error names the cause better.
        raise ValueError(
            f"{path} is not the file that was saved with this tokenizer_config.json: it is cut off "
            "or edited, or the folder is a mixture of two saves. Save the tokenizer again. If you "
            f"changed the file on purpose, delete {FILES!r} under {RECORD!r} in those settings."
        )


def warn_on_drift(saved: JsonObject, current: JsonObject, source: str) -> None:
    """Warn of each difference between two records that could change the output."""
    changes = []
    for name, now in current["versions"].items():
        then = str(saved["versions"].get(name, now))
        # This package's releases keep the output, and Unicode's only assign new characters.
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
