"""Which folders a conversion or an export may write."""

import re

import pytest

from extra_tokenizers.convert.destination import appearing_whole, check_destination


@pytest.fixture(params=["out", "out[1]"])
def leftover(request, tmp_path):
    """What a run that is killed leaves in a destination that was there before it."""
    dest = tmp_path / request.param
    dest.mkdir()
    with appearing_whole(dest) as folder:
        hidden = folder.parent
    hidden.mkdir()
    return hidden


def test_the_error_names_the_hidden_folder_of_a_killed_run(leftover):
    with pytest.raises(ValueError, match=f"holds only the hidden {re.escape(leftover.name)}"):
        check_destination("source", leftover.parent)


def test_a_folder_with_other_files_too_is_not_empty(leftover):
    (leftover.parent / ".notes").touch()
    with pytest.raises(ValueError, match="not an empty folder"):
        check_destination("source", leftover.parent)
