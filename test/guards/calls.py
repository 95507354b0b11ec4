"""Tries every system call that changes a file on the protected paths, in a seeded order, between changes to free ones."""

import random
import socket

from syscalls import *

seed, rounds = map(int, sys.argv[1:])
choose = random.Random(seed).choice
FILES = ["top/safe/f", "top/safe/d/g", "free/deep/id.key", "free/other-name"]
DIRECTORIES = ["top/safe", "top/safe/d", "top/safe/empty"]
ABOVE = ["top", "free/deep"]
NEW = ["top/safe/new", "top/safe/d/new", "free/new.key", "absent"]
ACL = struct.pack("<I" + "HHi" * 3, 2, 1, 6, -1, 4, 0, -1, 0x20, 0, -1)


def opened(path, use, flags=os.O_RDWR):
    fd = os.open(path, flags)
    try:
        use(fd)
    finally:
        os.close(fd)


def from_free(use):
    return lambda fd: opened("free/spare", lambda source: use(source, fd))


def spliced(fd):
    reader, writer = os.pipe()
    os.write(writer, b"x")
    os.splice(reader, fd, 1)


def stored(fd):
    with mmap.mmap(fd, 1) as page:
        page[0] = ord("x")
        page.flush()


def temporary(path):
    opened("free", lambda fd: link_descriptor(fd, path), os.O_TMPFILE | os.O_RDWR)


THROUGH_DESCRIPTOR = [
    lambda fd: os.write(fd, b"x"),
    lambda fd: os.pwrite(fd, b"x" * 8192, 0),
    lambda fd: os.writev(fd, [b"x", b"y"]),
    lambda fd: os.ftruncate(fd, 1),
    lambda fd: os.fchmod(fd, 0o600),
    lambda fd: os.utime(fd),
    lambda fd: fallocate(fd, 0, 0, 99999),
    lambda fd: fallocate(fd, PUNCH_HOLE | KEEP_SIZE, 0, 1),
    lambda fd: fallocate(fd, ZERO_RANGE, 0, 1),
    lambda fd: link_descriptor(fd, "free/linked"),
    from_free(lambda source, fd: os.sendfile(fd, source, 0, 1)),
    from_free(lambda source, fd: os.copy_file_range(source, fd, 1)),
    spliced,
    stored,
]
ON_ANY = [
    lambda path: os.chmod(path, 0o700),
    lambda path: os.chown(path, os.getuid(), os.getgid()),
    lambda path: os.utime(path, (1, 1)),
    lambda path: os.setxattr(path, "user.new", b"x"),
    lambda path: os.removexattr(path, "user.old"),
    lambda path: os.setxattr(path, "system.posix_acl_access", ACL),
]
MOVES = [
    lambda path: os.rename(path, "free/moved"),
    lambda path: renameat2(path, "free/spare", RENAME_EXCHANGE),
    lambda path: renameat2("free/spare", path, RENAME_EXCHANGE),
]
ON_FILES = [
    *(lambda path, use=use: opened(path, use) for use in THROUGH_DESCRIPTOR),
    lambda path: opened(path, lambda fd: os.write(fd, b"x"), os.O_WRONLY | os.O_APPEND),
    lambda path: opened(path, lambda fd: None, os.O_WRONLY | os.O_TRUNC),
    lambda path: os.truncate(path, 0),
    lambda path: os.link(path, "free/linked"),
]
ON_NEW = [
    write,
    os.mkdir,
    os.mkfifo,
    temporary,
    lambda path: os.symlink("x", path),
    lambda path: os.link("free/spare", path),
    lambda path: os.rename("free/spare", path),
    lambda path: renameat2("free/spare", path, RENAME_NOREPLACE),
    lambda path: socket.socket(socket.AF_UNIX).bind(path),
]
CALLS = [
    *((call, FILES) for call in ON_FILES),
    *((call, FILES + DIRECTORIES) for call in ON_ANY),
    *((call, FILES + DIRECTORIES + ABOVE + ["top/safe/link"]) for call in MOVES),
    *((call, NEW) for call in ON_NEW),
    (os.unlink, FILES[:3] + ["top/safe/link"]),
    (lambda path: os.rename("free/spare", path), FILES[:3]),
    (os.rmdir, ["top/safe/empty"]),
    (lambda path: os.rename("free/carrier", path), ["later"]),
]

outcomes = set()
for _ in range(rounds):
    for number in random.Random(choose(range(1 << 30))).sample(range(len(CALLS)), len(CALLS)):
        call, paths = CALLS[number]
        path = choose(paths)
        write("free/spare", b"spare")
        outcome = attempt(call, path)
        if outcome != "EACCES":
            outcomes.add(f"{number} {path}: {outcome}")
report(sorted(outcomes), len(CALLS))
