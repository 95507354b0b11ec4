"""The system calls that Node lacks, and a few short forms, for the tests' Python snippets."""

import contextlib
import ctypes
import errno
import fcntl
import json
import mmap
import os
import stat
import struct
import sys

libc = ctypes.CDLL(None, use_errno=True)

AT_FDCWD, AT_SYMLINK_FOLLOW = -100, 0x400
RENAME_NOREPLACE, RENAME_EXCHANGE, RENAME_WHITEOUT = 1, 2, 4
KEEP_SIZE, PUNCH_HOLE, COLLAPSE_RANGE, ZERO_RANGE, INSERT_RANGE = 1, 2, 8, 16, 32
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


def report(*values):
    """Hands values to the test. Bytes arrive as Latin-1 text."""
    for value in values:
        print(json.dumps(value, default=lambda data: data.decode("latin-1")))


def attempt(call, *args, **options):
    """'ok', or the name of the errno with which the call failed."""
    try:
        call(*args, **options)
        return "ok"
    except OSError as error:
        return errno.errorcode[error.errno]


def read(path):
    with open(path, "rb") as file:
        return file.read()


def write(path, data=b""):
    with open(path, "wb") as file:
        file.write(data)


def create(path, data=b""):
    """Makes a file and returns a descriptor for reading and writing."""
    write(path, data)
    return os.open(path, os.O_RDWR)


def mode(path):
    return format(stat.S_IMODE(uncached_stat(path).st_mode), "o")


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def renameat2(old, new, flags):
    checked(libc.renameat2(AT_FDCWD, os.fsencode(old), AT_FDCWD, os.fsencode(new), flags))


def link_descriptor(fd, path):
    checked(libc.linkat(AT_FDCWD, b"/proc/self/fd/%d" % fd, AT_FDCWD, os.fsencode(path), AT_SYMLINK_FOLLOW))


def fallocate(fd, flags, offset, length):
    checked(libc.fallocate64(fd, flags, ctypes.c_int64(offset), ctypes.c_int64(length)))


def getdents(fd, size=4096):
    """One getdents64 call, as a list of (name, inode, type, offset of the next entry)."""
    buffer = ctypes.create_string_buffer(size)
    length = checked(libc.getdents64(fd, buffer, size))
    data, at, entries = buffer.raw, 0, []
    while at < length:
        inode, offset, record, kind = struct.unpack_from("QqHB", data, at)
        entries.append((os.fsdecode(data[at + 19 : at + record].split(b"\0")[0]), inode, kind, offset))
        at += record
    return entries


@contextlib.contextmanager
def user(uid, groups=()):
    """Acts as another user, without root's capabilities. Needs root."""
    os.setgroups(groups)
    os.setegid(uid)
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)


def uncached(path):
    """The content as the filesystem holds it, not as the kernel remembers it."""
    with open(path, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return file.read()


def uncached_stat(path):
    """Like lstat, after making the kernel ask the filesystem again."""
    nofollow_and_force_sync, basic_stats = 0x2100, 0x7FF
    result = ctypes.create_string_buffer(256)
    checked(libc.statx(AT_FDCWD, os.fsencode(path), nofollow_and_force_sync, basic_stats, result))
    return os.lstat(path)


def in_child(call):
    """Runs `call` in another process and returns its outcome, as `attempt` does."""
    reader, writer = os.pipe()
    if os.fork() == 0:
        try:
            os.write(writer, attempt(call).encode())
        finally:
            os._exit(0)
    os.wait()
    os.close(writer)
    return os.read(reader, 100).decode()
