"""Checking what callers pass, with errors that name the cause."""
