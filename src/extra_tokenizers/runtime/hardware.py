"""The device and the number type on which a torch model is fastest on this machine."""

from typing import TYPE_CHECKING, TypeAlias

from extra_tokenizers.utils.optional import require

if TYPE_CHECKING:
    import torch

Device: TypeAlias = "str | int | torch.device"

_BFLOAT16_CAPABILITIES = ("avx512_bf16", "amx_bf16", "bf16")
"""torch's names for the instructions of x86 and of ARM. Without them, bfloat16 is emulated."""


def default_device() -> Device:
    """Return the GPU, or another accelerator, if there is one. Otherwise return the CPU."""
    accelerator = require("torch", "Choosing a device").accelerator
    device: Device = accelerator.current_accelerator() if accelerator.is_available() else "cpu"
    return device


def is_cpu_with_bfloat16(device: Device) -> bool:
    """Return whether the device is a CPU that computes in bfloat16. An older torch cannot tell."""
    cpu = require("torch", "Choosing a dtype").cpu
    if str(device).partition(":")[0] != "cpu" or not hasattr(cpu, "get_capabilities"):
        return False
    capabilities = cpu.get_capabilities()
    return any(capabilities.get(name) for name in _BFLOAT16_CAPABILITIES)
