"""Encoding straight into Arrow columns, with no Python object for each token."""
