"""DalleBart: its configuration and tokenizer."""
