"""Starting ONNX Runtime: importing it, and choosing a session's threads."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, TypeAlias, TypedDict

from extra_tokenizers.checkpoint.files import check_not_pointer
from extra_tokenizers.utils.optional import require
from extra_tokenizers.validation.options import check_positive

if TYPE_CHECKING:
    from onnxruntime import InferenceSession, SessionOptions

Provider: TypeAlias = str | tuple[str, Mapping[str, object]]
"""An execution provider's name, alone or with its options."""


class SessionSettings(TypedDict, total=False):
    """How to run a model. All but `threads` are arguments of `InferenceSession`."""

    threads: int | None
    providers: Sequence[Provider] | None
    provider_options: Sequence[Mapping[str, object]] | None
    sess_options: "SessionOptions | None"


def import_onnxruntime(purpose: str, extra: str) -> ModuleType:
    """Import ONNX Runtime, without the usage events that it sends by default.

    It reads the variable as it starts. If the user has imported it already, or has set the
    variable, the choice is theirs. `purpose` and `extra` are for the error if it is not installed.
    """
    if "onnxruntime" not in sys.modules:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    module: ModuleType = require("onnxruntime", purpose, extra)
    return module


def default_threads() -> int:
    """Return the limit that `OMP_NUM_THREADS` and the CPU affinity set, or 0 if neither sets one.

    ONNX Runtime ignores both. With 0 it starts a thread for each of the machine's physical cores.
    """
    limits = []
    # OpenMP takes a list, with a number for each level of nesting.
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if outermost.isdecimal() and int(outermost) > 0:
        limits.append(int(outermost))
    if hasattr(os, "sched_getaffinity"):  # Only Linux has it.
        allowed_cpus = len(os.sched_getaffinity(0))
        if allowed_cpus != os.cpu_count():
            limits.append(allowed_cpus)
    return min(limits, default=0)


def runs_on_cpu(providers: Sequence[Provider] | None) -> bool:
    """Tell whether ONNX Runtime's first choice among these providers is its own for the CPU.

    >>> runs_on_cpu(None), runs_on_cpu([("CUDAExecutionProvider", {}), "CPUExecutionProvider"])
    (True, False)
    """
    if not providers:
        return True
    first = providers[0]
    name = first if isinstance(first, str) else first[0]
    return name == "CPUExecutionProvider"


def start_session(path: Path, options: SessionSettings) -> "InferenceSession":
    """Load a model into ONNX Runtime."""
    onnxruntime = import_onnxruntime("An exported model", extra="onnx")
    check_not_pointer(path)
    arguments: dict[str, object] = dict(options)
    arguments.pop("threads", None)
    threads = options.get("threads")
    if options.get("sess_options") is None:
        session_options = onnxruntime.SessionOptions()
        session_options.intra_op_num_threads = (
            default_threads() if threads is None else check_positive("threads", threads)
        )
        arguments["sess_options"] = session_options
    elif threads is not None:
        raise TypeError("With sess_options, set its intra_op_num_threads in place of threads.")
    try:
        return onnxruntime.InferenceSession(str(path), **arguments)
    except Exception as error:  # ONNX Runtime's errors share no other base.
        raise ValueError(f"ONNX Runtime cannot load {path}: {error}") from error
