"""DALL·E mini's caption normalizer. Nothing here knows transformers."""
