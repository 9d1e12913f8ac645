"""Starting ONNX Runtime."""

import os
import sys
from types import ModuleType

from extra_tokenizers.utils.optional import require


def import_onnxruntime(purpose: str, extra: str) -> ModuleType:
    """Import ONNX Runtime, without the usage events that it sends by default.

    It reads the variable as it starts. If the user has imported it already, or has set the
    variable, the choice is theirs. `purpose` and `extra` are for the error if it is not installed.
    """
    if "onnxruntime" not in sys.modules:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    module: ModuleType = require("onnxruntime", purpose, extra)
    return module
