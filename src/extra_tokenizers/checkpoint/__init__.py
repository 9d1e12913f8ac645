"""Finding, reading and saving a checkpoint's files."""

# Pickles of 0.1.0 look for the class here.
from extra_tokenizers.checkpoint.source import Checkpoint as Checkpoint
