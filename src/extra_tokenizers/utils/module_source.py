"""A digest of the code behind a user's class, for the fingerprint of a dataset."""

import hashlib
import inspect
import sys
from contextlib import suppress

_KNOWN_BY_VERSION = ("builtins", "extra_tokenizers", "transformers", "typing")


def digest_of(cls: type) -> str | None:
    """Hash the source of the modules that define the class and its bases. None if there is none."""
    sources = []
    for name in dict.fromkeys(base.__module__ for base in cls.__mro__):
        if name.partition(".")[0] not in _KNOWN_BY_VERSION:
            with suppress(KeyError, OSError, TypeError):  # A notebook, for one, has no source.
                sources.append(inspect.getsource(sys.modules[name]))
    return hashlib.sha256("\0".join(sources).encode()).hexdigest() if sources else None
