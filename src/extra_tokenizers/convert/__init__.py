"""`extra-tokenizers convert`: from a published checkpoint to a folder that stands alone."""
