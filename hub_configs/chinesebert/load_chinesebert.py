"""Hands the Auto classes of transformers to the installed extra-tokenizers package."""

# Outside a `try`, transformers would advise installing a package of this name from PyPI.
try:
    import extra_tokenizers
except ModuleNotFoundError as error:
    raise ImportError(
        "This checkpoint needs extra-tokenizers, which is not on PyPI. Clone its repository and "
        "run `pip install .` there, or pass its git URL to pip."
    ) from error


def __getattr__(name):
    if not name.startswith("ChineseBert"):
        raise AttributeError(name)
    return getattr(extra_tokenizers, name)
