"""The reference data, which is not part of the project."""

import gzip
import json
import os
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError, RepositoryNotFoundError

VARIABLE = "EXTRA_TOKENIZERS_TEST_DATA"


def given():
    return bool(os.environ.get(VARIABLE))


def path(name):
    """Skips the test if the variable is not set, and fails it if the file is then missing."""
    if not given():
        pytest.skip(f"needs the reference data: set {VARIABLE}")
    found = Path(os.environ[VARIABLE], name)
    if not found.exists():
        pytest.fail(f"{found} is missing, although {VARIABLE} is set")
    return found


def repository(name):
    """Skips the test only if the Hub cannot be reached, or does not serve the repository."""
    try:
        hf_hub_download(name, "config.json")
    except (LocalEntryNotFoundError, RepositoryNotFoundError) as error:
        pytest.skip(f"the Hub cannot supply {name} ({type(error).__name__})")
    return name


def records(*names):
    files = [path(f"expected/{name}") for name in names]
    contents = [
        gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        for file in files
    ]
    return [json.loads(line) for content in contents for line in content.split(b"\n") if line]


def corpus(model):
    return records(f"{model}-corpus.jsonl.gz", f"{model}-cases.jsonl")


def reviews(split):
    """ChnSentiCorp, by column."""
    lines = path(f"corpora/chnsenticorp-{split}.tsv").read_bytes().decode().strip().split("\n")
    labels, texts = zip(*(line.split("\t") for line in lines[1:]), strict=True)
    return {"text": list(texts), "label": [*map(int, labels)]}


def font():
    """WenQuanYi Micro Hei. Like the data, it must be there if the variable is set."""
    found = Path("/usr/share/fonts/truetype/wqy/wqy-microhei.ttc")
    if not found.exists():
        (pytest.fail if given() else pytest.skip)("needs Debian's fonts-wqy-microhei")
    return found
