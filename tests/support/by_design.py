"""Listing the tests of transformers that fail on purpose here."""

import unittest
from contextlib import suppress

import pytest


def by_design(**failures):
    """Takes `test_name=(pattern of the error, reason)`. Each must still fail, and in that way."""

    def expect(test, pattern, reason):
        def run(self):
            self.subTest = lambda *args, **kwargs: suppress(unittest.SkipTest)
            with pytest.raises((AssertionError, ValueError), match=pattern):
                test(self)
            pytest.xfail(reason)

        return run

    def decorate(case):
        for name, (pattern, reason) in failures.items():
            setattr(case, name, expect(getattr(case, name), pattern, reason))
        return case

    return decorate
