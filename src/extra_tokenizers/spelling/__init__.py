"""Spelling correction: a masked language model proposes, and sound decides what is a typo."""
