"""Entities and answers: from spans of text to labels, and from logits back to spans."""
