"""DALL·E mini's caption normalizer. Nothing here imports transformers."""
