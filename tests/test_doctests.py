"""The worked examples in the source."""

import doctest
import importlib
import pkgutil
from importlib.util import find_spec
from pathlib import Path

import pytest

import extra_tokenizers

MODULES = [
    module.name
    for module in pkgutil.walk_packages(extra_tokenizers.__path__, "extra_tokenizers.")
    if b">>>" in Path(find_spec(module.name).origin).read_bytes()
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_give_what_they_show(name):
    if name.startswith("extra_tokenizers.chinesebert.model."):
        pytest.importorskip("torch", reason="needs the train extra")
    if name.startswith("extra_tokenizers.export."):
        pytest.importorskip("onnxscript", reason="needs the export extra")
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert (failed, attempted > 0) == (0, True)
