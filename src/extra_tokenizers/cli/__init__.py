"""The `extra-tokenizers` command."""

from extra_tokenizers.cli.main import app as app
