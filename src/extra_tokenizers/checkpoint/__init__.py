"""Finding, reading and saving a checkpoint's files."""
