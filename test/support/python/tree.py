"""usage: python3 -m tree DIR [DETAIL...]. Prints a JSON object that describes each path below DIR."""

import hashlib
import os
import stat
import sys


def escaped(name):
    return name.decode("latin-1").encode("unicode_escape").decode()


def quoted(text):
    """As a JSON string. Importing `json` would take longer than describing most trees."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def digest(path):
    sha = hashlib.sha1()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 16):
            sha.update(block)
    return sha.hexdigest()


def xattrs(path):
    names = sorted(os.listxattr(path, follow_symlinks=False))
    return [(name, os.getxattr(path, name, follow_symlinks=False)) for name in names]


DETAILS = {
    "mtime": lambda path, info: info.st_mtime_ns,
    "xattrs": lambda path, info: xattrs(path),
    "owner": lambda path, info: f"{info.st_uid}:{info.st_gid}",
    "links": lambda path, info: info.st_nlink,
    "inode": lambda path, info: info.st_ino,
}


def describe(path, info, details):
    words = [stat.filemode(info.st_mode)]
    if stat.S_ISREG(info.st_mode):
        words += [str(info.st_size), digest(path)]
    elif stat.S_ISLNK(info.st_mode):
        words += ["->", escaped(os.readlink(path))]
    elif info.st_rdev:
        words += [f"{os.major(info.st_rdev)},{os.minor(info.st_rdev)}"]
    return " ".join(words + [f"{name}={DETAILS[name](path, info)}" for name in details])


def walk(prefix, details):
    """Stands in each directory, since a driver without caches looks up every part of a path."""
    here = os.open(".", os.O_RDONLY)
    for name in sorted(os.listdir(b".")):
        info = os.lstat(name)
        yield escaped(prefix + name), describe(name, info, details)
        if stat.S_ISDIR(info.st_mode):
            os.chdir(name)
            yield from walk(prefix + name + b"/", details)
            os.chdir(here)
    os.close(here)


os.chdir(sys.argv[1])
entries = list(walk(b"", sys.argv[2:]))
tree = dict(entries)
assert len(tree) == len(entries), "a directory listed a name twice"
print("{" + ",".join(f"{quoted(path)}:{quoted(text)}" for path, text in entries) + "}")
