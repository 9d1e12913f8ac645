"""`--in-place` changes a file's typos, and nothing else about it."""

import os
import signal
import struct
import sys
from contextlib import nullcontext

import pytest
import typer

from tests.support.command import run
from tests.support.process import full_disk

WRONG = "今天天汽很好\n我很高心\n".encode()
RIGHT = "今天天气很好\n我很高兴\n".encode()

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="checks Linux's permissions")


@pytest.fixture
def in_place(folders):
    return lambda *paths: run("correct", "--model", folders / "bert", "--in-place", *paths)


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "text.txt"
    path.write_bytes(WRONG)
    return path


def acl_that_lets_user_write(user):
    """Linux's form of `user::rw-, user:USER:rw-, group::---, mask::rw-, other::---`."""
    entries = [(1, 6, -1), (2, 6, user), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def set_attribute(path, name, value):
    try:
        os.setxattr(path, name, value)
    except OSError:
        pytest.skip(f"this file system has no {name}")


def test_the_mode_and_symbolic_links_stay_and_a_clean_file_is_left_alone(in_place, file):
    file.chmod(0o751)
    link = file.with_name("link.txt")
    link.symlink_to(file)
    assert in_place(link, file).exit_code == 0
    before = file.stat()
    assert (link.is_symlink(), before.st_mode & 0o777, file.read_bytes()) == (True, 0o751, RIGHT)
    in_place(file)
    assert (file.stat().st_ino, file.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@pytest.mark.parametrize(
    ("name", "value"),
    [("user.note", b"mine"), ("system.posix_acl_access", acl_that_lets_user_write(1234))],
    ids=["an attribute", "an ACL"],
)
def test_extended_attributes_stay(in_place, file, name, value):
    set_attribute(file, name, value)
    mode = file.stat().st_mode
    in_place(file)
    assert (file.read_bytes(), os.getxattr(file, name), file.stat().st_mode) == (RIGHT, value, mode)


def test_the_folders_default_acl_is_not_taken_on(in_place, file):
    set_attribute(file.parent, "system.posix_acl_default", acl_that_lets_user_write(1234))
    in_place(file)
    assert file.read_bytes() == RIGHT
    assert "system.posix_acl_access" not in os.listxattr(file)


def test_the_owner_stays(in_place, file):
    try:
        os.chown(file, 1234, 5678)
    except OSError:
        pytest.skip("needs the right to give a file away")
    in_place(file)
    assert (file.read_bytes(), file.stat().st_uid, file.stat().st_gid) == (RIGHT, 1234, 5678)


@pytest.mark.parametrize("cause", ["not writable", "other hard links", "owner"])
def test_a_file_that_would_not_be_the_same_is_refused(in_place, file, monkeypatch, cause):
    if cause == "not writable":
        file.chmod(0o444)
    elif cause == "other hard links":
        file.with_name("link").hardlink_to(file)
    else:
        pretend_it_is_another_users(file, monkeypatch)
    files = sorted(file.parent.iterdir())
    result = in_place(file)
    assert (result.exit_code, file.read_bytes(), sorted(file.parent.iterdir())) == (2, WRONG, files)
    assert cause in result.stderr


def pretend_it_is_another_users(file, monkeypatch):
    real_stat = type(file).stat

    def stat(path, **options):
        status = real_stat(path, **options)
        if path.suffix == ".tmp":
            return os.stat_result((*status[:4], status.st_uid + 1, *status[5:]))
        return status

    def chown(*_):
        raise PermissionError

    monkeypatch.setattr(type(file), "stat", stat)
    monkeypatch.setattr(os, "chown", chown)


@pytest.mark.parametrize("accident", ["a full disk", "SIGTERM", "another editor"])
def test_an_interrupted_run_loses_nothing(in_place, file, monkeypatch, accident):
    expected = WRONG * (2 if accident == "another editor" else 1)
    if accident == "SIGTERM":
        monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    elif accident == "another editor":
        monkeypatch.setattr(os, "fsync", lambda _: file.write_bytes(expected))
    with full_disk(10) if accident == "a full disk" else nullcontext():
        assert in_place(file).exit_code != 0
    assert (file.read_bytes(), [*file.parent.iterdir()]) == (expected, [file])


def test_a_closed_pipe_leaves_no_file_uncorrected(in_place, file, monkeypatch):
    def echo(*_, **options):
        raise BrokenPipeError(32, "Broken pipe")

    other = file.with_name("other.txt")
    other.write_bytes(WRONG)
    monkeypatch.setattr(typer, "echo", echo)
    in_place(file, other)
    assert file.read_bytes() == other.read_bytes() == RIGHT
