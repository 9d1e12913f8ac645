"""What importing the package does."""

from extra_tokenizers.registration import auto_classes, old_pickles, wrappers


def install() -> None:
    """Let pickle and transformers' Auto classes find this package's classes."""
    old_pickles.install()
    auto_classes.register()
    wrappers.install()
