"""Choosing the runtime for a model, and loading a masked LM for either."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Union

import transformers
from transformers import PreTrainedTokenizerBase

from extra_tokenizers.checkpoint.hub_options import HubOptions, hub_options
from extra_tokenizers.checkpoint.source import Checkpoint, download_errors
from extra_tokenizers.chinesebert.model.weights import is_fusion
from extra_tokenizers.runtime import hardware
from extra_tokenizers.runtime.exported import FORMAT_KEY, ExportedModel, OnnxRuntime
from extra_tokenizers.runtime.interface import Runtime
from extra_tokenizers.runtime.with_torch import TorchRuntime
from extra_tokenizers.utils.aliases import FilePath
from extra_tokenizers.utils.optional import require

if TYPE_CHECKING:
    from transformers import PreTrainedModel

Model: TypeAlias = Union["PreTrainedModel", ExportedModel]


class WeightsReport(TypedDict):
    """What transformers says of the weights that it has loaded."""

    missing_keys: Collection[str]
    unexpected_keys: Collection[str]


def runtime_of(model: Model) -> Runtime:
    """Wrap a torch model or an exported one in the interface that both have."""
    return OnnxRuntime(model) if isinstance(model, ExportedModel) else TorchRuntime(model)


def prepare(model: Model, device: "hardware.Device | None") -> None:
    """Put a torch model in eval mode for good, and on the device if one is given."""
    if isinstance(model, ExportedModel):
        if device not in (None, "cpu"):
            raise ValueError(f"An exported model takes providers, not the device {device!r}.")
        return
    model.eval()
    if device is not None:
        try:
            model.to(device)
        except (AssertionError, RuntimeError) as error:
            raise ValueError(f"The device {device!r} cannot be used: {error}") from error


def load_masked_lm(
    name: FilePath, device: "hardware.Device | None", options: dict[str, Any]
) -> tuple[Model, PreTrainedTokenizerBase]:
    """Load the model and the tokenizer of a checkpoint, or of an export."""
    where = hub_options(options)
    with download_errors(f"Could not load {name}"):
        if _is_export(name, where):
            model: Model = ExportedModel.from_pretrained(name, **options)
        elif "quantized" in options:
            raise ValueError(f"quantized is an option for an export, which {name} is not.")
        else:
            model = _load_with_torch(name, device, options)
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name,
            trust_remote_code=options.get("trust_remote_code", False),
            code_revision=options.get("code_revision"),
            **where,
        )
    return model, tokenizer


def _is_export(name: FilePath, where: HubOptions) -> bool:
    with suppress(OSError, ValueError):  # Loading the model then reports what is wrong.
        return FORMAT_KEY in Checkpoint.open(name, where).json("config.json")
    return False


def _load_with_torch(
    name: FilePath, device: "hardware.Device | None", options: dict[str, Any]
) -> "PreTrainedModel":
    """Load a masked LM, by default on the fastest device and in the fastest type."""
    require("torch", "SpellingCorrector, unless its model is exported,")
    if device is None and options.get("device_map") is None:
        device = hardware.default_device()
    has_dtype = any(options.get(key) is not None for key in ("dtype", "torch_dtype"))
    if not has_dtype and device is not None and hardware.is_cpu_with_bfloat16(device):
        options = options | {"dtype": "bfloat16"}
    model, report = load_with_report(transformers.AutoModelForMaskedLM, name, options)
    if report["missing_keys"]:
        missing = min(report["missing_keys"])
        raise ValueError(f"{name} is no trained masked language model: its weights lack {missing}.")
    check_not_taken_for_bert(name, report)
    prepare(model, device)
    return model


def load_with_report(
    auto_class: Any, name: FilePath, options: Mapping[str, object]
) -> tuple["PreTrainedModel", WeightsReport]:
    """Load a torch model, and return transformers' report on its weights without printing it."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        model, report = auto_class.from_pretrained(
            name, output_loading_info=True, **{"trust_remote_code": False, **options}
        )
    finally:
        transformers.logging.set_verbosity(verbosity)
    return model, report


def check_not_taken_for_bert(name: FilePath, report: WeightsReport) -> None:
    """Refuse a model that was loaded without its weights for pinyin and glyphs."""
    if any(map(is_fusion, report["unexpected_keys"])):
        raise ValueError(
            f"{name} has ChineseBERT's weights, but its config.json names another architecture. "
            "Run `extra-tokenizers convert` on it first."
        )
