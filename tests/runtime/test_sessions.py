"""How ONNX Runtime is started."""

import os
import sys
from types import ModuleType

import pytest

from extra_tokenizers.runtime import sessions


@pytest.fixture
def environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    return os.environ


@pytest.mark.parametrize(("given", "expected"), [({}, "1"), ({"ORT_DISABLE_TELEMETRY": "0"}, "0")])
def test_telemetry_is_off_at_the_import_unless_the_user_chose(
    environment, monkeypatch, tmp_path, given, expected
):
    stand_in = "import os\nseen = os.environ.get('ORT_DISABLE_TELEMETRY')"
    (tmp_path / "onnxruntime.py").write_text(stand_in, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)  # So that the stand-in is removed later.
    del sys.modules["onnxruntime"]
    environment.update(given)
    assert sessions.import_onnxruntime("Testing", "onnx").seen == expected


def test_the_environment_is_left_alone_after_the_users_own_import(environment, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", ModuleType("onnxruntime"))
    sessions.import_onnxruntime("Testing", "onnx")
    assert "ORT_DISABLE_TELEMETRY" not in environment


@pytest.mark.parametrize(
    ("variable", "allowed_cpus", "expected"),
    [
        ("", 8, 0),
        ("3", 8, 3),
        ("", 2, 2),
        ("3", 2, 2),
        ("1", 2, 1),
        (" 4,2", 8, 4),
        ("0", 8, 0),
        ("-1", 2, 2),
        ("many", 8, 0),
    ],
)
def test_the_default_threads_follow_both_limits(
    environment, monkeypatch, variable, allowed_cpus, expected
):
    environment["OMP_NUM_THREADS"] = variable
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(allowed_cpus)), raising=False)
    assert sessions.default_threads() == expected
