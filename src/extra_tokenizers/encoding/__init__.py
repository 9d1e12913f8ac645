"""The engine: texts -> flat tokens -> truncation and special tokens -> lists, tensors or Arrow."""
