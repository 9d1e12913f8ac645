"""Running Python in a process of its own."""

import os
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs the train extra")
WITHOUT_TORCH = "import sys; sys.modules.update(torch=None, sklearn=None)\n"
"""Starts a program in which torch cannot be imported. It also starts sooner.

transformers 5.6 imports scikit-learn if it is installed, and SciPy then takes the None for torch.
"""


def python(*arguments, check=True, cwd=None, **environment):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONUTF8": "1"} | {k: str(v) for k, v in environment.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=600,
    )
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


@contextmanager
def full_disk(room):
    """No file can grow beyond so many bytes, as under `ulimit -f`."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
