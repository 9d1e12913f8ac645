"""Reading weights from safetensors, torch and Lightning files, without running pickled code."""

import re
from argparse import Namespace
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from safetensors import SafetensorError, safe_open
from transformers import is_torch_available

from extra_tokenizers.checkpoint.files import check_not_pointer, read_json
from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.utils.optional import require

if TYPE_CHECKING:
    from torch import Tensor

Weights: TypeAlias = dict[str, "Tensor"]
"""Tensors by name. Without torch they are NumPy arrays, and are only renamed and measured."""

# Where Lightning's releases have kept the class of `hyper_parameters`.
_LIGHTNING_MODULES = (
    "pytorch_lightning.utilities.parsing",
    "lightning.pytorch.utilities.parsing",
    "lightning_fabric.utilities.data",
    "lightning.fabric.utilities.data",
)


def find_weights(checkpoint: Checkpoint) -> list[Path]:
    """Find the file of weights, or its shards. The list is empty if the checkpoint has none."""
    for name in ("model.safetensors", "pytorch_model.bin"):
        path = checkpoint.find(name)
        if path:
            return [path]
        index = checkpoint.find(f"{name}.index.json")
        if index:
            return _find_shards(checkpoint, index)
    lightning = checkpoint.glob("*.ckpt") or checkpoint.glob("*/*.ckpt")
    if lightning:
        raise ValueError(
            f"{checkpoint.name} has its weights in {lightning[0]}. Pass that file as the source, "
            "with --base CHECKPOINT and --task TASK."
        )
    for other in ("model_state.pdparams", "tf_model.h5", "flax_model.msgpack"):
        if checkpoint.glob(other):
            raise ValueError(
                f"{checkpoint.name} has its weights in {other}, but only torch and safetensors "
                "files can be converted."
            )
    return []


def read_weights(path: Path) -> Weights:
    """Read a file's tensors."""
    check_not_pointer(path)
    if path.suffix != ".safetensors":
        return _read_pickled(path)
    try:
        with safe_open(path, "pt" if is_torch_available() else "np") as file:
            return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged or cut off: {error}") from None


def write_weights(weights: Weights, path: Path) -> None:
    """Write what `read_weights` gives as safetensors."""
    if is_torch_available():
        from safetensors.torch import save_file

        # Tied weights share memory, which safetensors refuses.
        weights = {name: weight.contiguous().clone() for name, weight in weights.items()}
    else:
        from safetensors.numpy import save_file  # type: ignore[assignment]
    save_file(weights, path, metadata={"format": "pt"})
    path.chmod(path.parent.stat().st_mode & 0o666)  # safetensors leaves it to the owner alone.


def _find_shards(checkpoint: Checkpoint, index: Path) -> list[Path]:
    shards = read_json(index).get("weight_map")
    if not (isinstance(shards, dict) and shards):
        raise ValueError(f"{index} has no weight_map.")
    paths = []
    for name in sorted({*map(str, shards.values())}):
        if Path(name).name != name or (path := checkpoint.find(name)) is None:
            raise OSError(f"{index} lists the shard {name}, which is not beside it.")
        paths.append(path)
    return paths


def _read_pickled(path: Path) -> Weights:
    torch = require("torch", f"Converting {path.name}")
    harmless = [(OrderedDict, f"{module}.AttributeDict") for module in _LIGHTNING_MODULES]
    try:
        with torch.serialization.safe_globals([*harmless, Namespace]):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:
        needed = re.search(r"GLOBAL (\S+)", str(error))
        cause = f"it would have to run {needed[1]}" if needed else type(error).__name__
        raise ValueError(
            f"{path} is cut off, or holds something other than plain tensors by name ({cause})."
        ) from error
    weights = content.get("state_dict", content) if isinstance(content, Mapping) else None
    if not (isinstance(weights, Mapping) and all(map(torch.is_tensor, weights.values()))):
        raise ValueError(f"{path} holds something other than plain tensors by name.")
    return dict(weights)
