"""transformers' own test mixins, which come from its sdist at run time and are never committed.

`tox -e full` downloads the sdist, and names its folder in TRANSFORMERS_SDIST. Here its tests
become the package `transformers_tests`.
"""

import atexit
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import transformers

# The mixins need these files, which the sdist leaves out.
STAND_INS = {
    "__init__.py": "",
    "exporters/test_export.py": "class ExportTesterMixin: ...\n",
    "generation/test_utils.py": "class GenerationTesterMixin: ...\n",
    "fixtures/sample_text.txt": "这家银行在重庆, and it is 12 years old.\n\nA red fox naps.\n" * 30,
}


def unpack(downloads):
    release = f"transformers-{transformers.__version__}"
    root = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, root)
    with tarfile.open(Path(downloads, f"{release}.tar.gz")) as sdist:
        tests = [file for file in sdist if file.name.startswith(f"{release}/tests/")]
        sdist.extractall(root, tests, filter="data")
    # transformers finds the fixtures in the nearest folder whose name ends in "tests".
    package = (root / release / "tests").rename(root / "transformers_tests")
    for name, text in STAND_INS.items():
        (package / name).parent.mkdir(exist_ok=True)
        (package / name).write_text(text, encoding="utf-8")
    sys.path.append(str(root))


if downloads := os.environ.get("TRANSFORMERS_SDIST"):
    unpack(downloads)
else:
    collect_ignore_glob = ["test_*.py"]


def pytest_configure(config):
    flash = ("flash_attn_test", "flash_attn_3_test", "flash_attn_4_test")
    for name in ("accelerate_tests", "torch_compile_test", *flash):
        config.addinivalue_line("markers", f"{name}: one of transformers' own")
