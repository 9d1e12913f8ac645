"""ChineseBERT: its configuration, tokenizer and models."""
