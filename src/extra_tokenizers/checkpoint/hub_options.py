"""The options of `from_pretrained` that say where a checkpoint's files are."""

from collections.abc import Mapping
from typing import TypedDict, cast

from extra_tokenizers.utils.aliases import FilePath


class HubOptions(TypedDict, total=False):
    """Every loader passes these on whole, so that none is lost on the way."""

    cache_dir: FilePath | None
    force_download: bool
    local_files_only: bool
    proxies: dict[str, str] | None
    revision: str | None
    subfolder: str
    token: str | bool | None


def hub_options(options: Mapping[str, object]) -> HubOptions:
    """Pick the Hub's options out of the arguments of `from_pretrained`.

    >>> hub_options({"revision": "v1", "num_labels": 3})
    {'revision': 'v1'}
    """
    names = HubOptions.__annotations__
    return cast(HubOptions, {name: options[name] for name in names if name in options})
