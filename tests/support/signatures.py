"""The parameters of everything public that this package defines."""

import inspect

import transformers

import extra_tokenizers
from extra_tokenizers.chinesebert.tasks import MODELS


def parameters(function):
    """Each parameter as `[name, kind, default]`. A required one has no default."""
    return [
        [each.name, each.kind.name, *([] if each.default is each.empty else [repr(each.default)])]
        for each in inspect.signature(function).parameters.values()
    ]


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("extra_tokenizers")


def public_signatures():
    found = {}
    for name in [*extra_tokenizers.__all__, *(MODELS if transformers.is_torch_available() else [])]:
        value = getattr(extra_tokenizers, name)
        if inspect.isfunction(value):
            found[name] = parameters(value)
        elif inspect.isclass(value) and not name.endswith("Config"):
            for key, member in inspect.getmembers(value, inspect.isroutine):
                if is_ours(member) and (key in ("__init__", "__call__") or key[0] != "_"):
                    found[f"{name}.{key}"] = parameters(member)
    return found
