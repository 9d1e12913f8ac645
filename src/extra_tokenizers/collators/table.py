"""`Table`: the columns of a batch, and which of them are token ids."""

from extra_tokenizers.collators.columns import Table as Table
