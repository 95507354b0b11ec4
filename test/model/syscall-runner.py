"""Makes the calls that it reads, one JSON array a line, in $W. The names are those of the model's methods."""

import zlib

from syscalls import *

W = os.fsencode(os.environ["W"])
handles, mappings, calls = {}, {}, {}


def call(function):
    calls[function.__name__.rstrip("_")] = function
    return function


def at(target):
    return handles[target] if isinstance(target, int) else W + target[1:].encode("latin-1")


@contextlib.contextmanager
def opened(target, flags=os.O_RDWR):
    fd = os.dup(at(target)) if isinstance(target, int) else os.open(at(target), flags)
    try:
        yield fd
    finally:
        os.close(fd)


def repeated(text, length):
    return (text.encode() * (length // len(text) + 1))[:length]


def summary(data):
    return f"{len(data)} {zlib.crc32(data)}"


calls.update(
    create=lambda path, mode: os.close(os.open(at(path), os.O_CREAT | os.O_EXCL, mode)),
    mkdir=lambda path, mode: os.mkdir(at(path), mode),
    mkfifo=lambda path, mode: os.mkfifo(at(path), mode),
    symlink=lambda path, target: os.symlink(target.encode("latin-1"), at(path)),
    unlink=lambda path: os.unlink(at(path)),
    rmdir=lambda path: os.rmdir(at(path)),
    rename=lambda old, new, flags: renameat2(at(old), at(new), flags),
    close=lambda handle: os.close(handles.pop(handle)),
    truncate=lambda target, size: os.truncate(at(target), size),
    chmod=lambda target, mode: os.chmod(at(target), mode),
    utime=lambda target, seconds, nanos: os.utime(at(target), ns=(0, seconds * 10**9 + nanos)),
    setxattr=lambda target, name, value: os.setxattr(at(target), name, value.encode()),
    removexattr=lambda target, name: os.removexattr(at(target), name),
    size=lambda target: os.stat(at(target)).st_size,
    list=lambda target: sorted(os.fsencode(name) for name in os.listdir(at(target))),
    unmap=lambda key: mappings.pop(key).close(),
    peek=lambda key, offset, length: summary(mappings[key][offset : offset + length]),
)


@call
def link(source, path):
    if isinstance(source, int):
        link_descriptor(at(source), at(path))
    else:
        checked(libc.link(at(source), at(path)))


@call
def open_(handle, path, append):
    flags = os.O_RDONLY if os.path.isdir(at(path)) else os.O_RDWR
    handles[handle] = os.open(at(path), flags | (os.O_APPEND if append else 0))


@call
def tmpfile(handle, mode):
    handles[handle] = os.open(W, os.O_TMPFILE | os.O_RDWR, mode)


@call
def fsync(target):
    with opened(target, os.O_RDONLY) as fd:
        os.fsync(fd)


@call
def read_(target, offset, length):
    with opened(target, os.O_RDONLY) as fd:
        return summary(os.pread(fd, length, offset))


@call
def write_(target, offset, length, text):
    with opened(target) as fd:
        assert os.pwrite(fd, repeated(text, length), offset) == length


@call
def fallocate_(target, flags, offset, length):
    with opened(target) as fd:
        fallocate(fd, flags, offset, length)


@call
def map_(key, target):
    with opened(target) as fd:
        mappings[key] = mmap.mmap(fd, 0)


@call
def poke(key, offset, length, text):
    mappings[key][offset : offset + length] = repeated(text, length)


@call
def store(target, offset, length, text):
    map_("brief", target)
    poke("brief", offset, length, text)
    with mappings.pop("brief") as mapping:
        mapping.flush()


@call
def evict(target):
    with opened(target, os.O_RDONLY) as fd:
        os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)


@call
def sparse(target):
    """Reads the file as `cp` does: only where it is said to have data."""
    with opened(target, os.O_RDONLY) as fd:
        data, end = bytearray(os.fstat(fd).st_size), 0
        while attempt(os.lseek, fd, end, os.SEEK_DATA) != "ENXIO":
            start = os.lseek(fd, end, os.SEEK_DATA)
            end = os.lseek(fd, start, os.SEEK_HOLE)
            data[start:end] = os.pread(fd, end - start, start)
        return summary(data)


@call
def describe(target, cold):
    """With `cold`, the kernel must ask the filesystem."""
    place = at(target)
    options = {} if isinstance(target, int) else {"follow_symlinks": False}
    info = uncached_stat(place) if cold and options else os.stat(place, **options)
    content = summary(os.readlink(place) if stat.S_ISLNK(info.st_mode) else b"")
    if stat.S_ISREG(info.st_mode):
        if cold:
            evict(target)
        content = read_(target, 0, info.st_size + 1)
    names = [name for name in sorted(os.listxattr(place, **options)) if name.startswith("user.")]
    xattrs = ",".join(f"{name}={os.getxattr(place, name, **options).decode()}" for name in names)
    return {
        "text": f"{info.st_mode:o} {info.st_nlink} {content} {xattrs}",
        "mtime": str(info.st_mtime_ns),
        "ino": info.st_ino,
    }


@call
def walk(top, cold, path="."):
    here = top + path[1:]
    found = {path: describe(here, cold)}
    if stat.S_ISDIR(os.lstat(at(here)).st_mode):
        names = [name.decode("latin-1") for name in os.listdir(at(here))]
        assert len(set(names)) == len(names), f"{here} lists a name twice"
        for name in names:
            found.update(walk(top, cold, f"{path}/{name}"))
    return found


@call
def present(paths):
    return [path for path in paths if os.path.lexists(at(path))]


os.umask(0)
for line in sys.stdin:
    name, *args = json.loads(line)
    try:
        result = calls[name](*args)
    except OSError as error:
        result = errno.errorcode[error.errno]
    report("ok" if result is None else result)
