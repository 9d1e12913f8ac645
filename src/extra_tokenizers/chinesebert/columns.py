"""What pickles of 0.1.0 name."""


class CharTable:
    """Stands in for an empty cache, which the tokenizer drops when it is unpickled."""
