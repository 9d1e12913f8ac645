"""Claims of docs/architecture.md about imports."""

import re
from pathlib import Path

import pytest

import extra_tokenizers

SOURCE = Path(extra_tokenizers.__file__).parent


@pytest.mark.parametrize("package", ["pinyin", "captions"])
def test_text_logic_does_not_import_transformers(package):
    waiting, seen = [*(SOURCE / package).glob("*.py")], set()
    while waiting:
        seen.add(file := waiting.pop())
        imported = re.findall(r"(?m)^\s*(?:from|import) ([\w.]+)", file.read_text(encoding="utf-8"))
        assert not any(name.startswith("transformers") for name in imported), file
        own = (name.split(".")[1:] for name in imported if name.startswith("extra_tokenizers."))
        waiting += filter(Path.exists, {SOURCE / f"{'/'.join(name)}.py" for name in own} - seen)
    assert len(seen) > 2
