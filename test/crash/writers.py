"""usage: writers.py write NUMBER SEED ROLLBACKS | writers.py gather WRITERS DIRECTORY...

A writer works until its standard input ends, then reports what it was told it had done. No call can be
lost or made twice without that showing: in an error, in its log, or in the names that it leaves.
"""

import random
import select
import zlib

from syscalls import *

DIRECTORIES = ["left", "right"]


class Writer:
    def __init__(self, number, seed, rollbacks):
        self.number, self.rollbacks, self.random = number, rollbacks, random.Random(seed)
        self.log = os.open(f"log{number}", os.O_WRONLY | os.O_APPEND)
        self.calls, self.length, self.crc, self.names = 0, 0, 0, []

    def append(self):
        line = b"%d %s\n" % (self.calls, b"." * self.random.choice([0, 0, 0, 50, 5000]))
        assert os.write(self.log, line) == len(line)
        self.length, self.crc = self.length + len(line), zlib.crc32(line, self.crc)

    def make(self, kind, call):
        path = f"{self.random.choice(DIRECTORIES)}/{kind}{self.number}-{self.calls}"
        call(path)
        self.names.append(path)

    def change(self, call):
        """A rollback may have taken the name into a checkpoint, where it must then be."""
        if self.names:
            name = self.names.pop()
            try:
                call(os.path.basename(name)[0], name)
            except FileNotFoundError:
                assert self.rollbacks, f"{name} is missing"
                self.names.insert(0, name)

    def run(self):
        steps = [
            *[self.append] * 8,
            lambda: self.make("f", lambda path: os.close(os.open(path, os.O_CREAT | os.O_EXCL))),
            lambda: self.make("d", os.mkdir),
            lambda: self.make("l", lambda path: os.symlink("target", path)),
            *[lambda: self.change(lambda kind, old: self.make(kind, lambda new: os.rename(old, new)))] * 3,
            *[lambda: self.change(lambda kind, old: (os.rmdir if kind == "d" else os.unlink)(old))] * 2,
        ]
        while not select.select([sys.stdin], [], [], 0)[0]:
            if self.calls % 25 == 0:
                print(".", end="")
            self.calls += 1
            self.random.choice(steps)()
            if self.random.random() < 0.01:
                os.fsync(self.log)
        report({"calls": self.calls, "log": f"{self.length} {self.crc}", "names": self.names})


def gather(writers, directories):
    logs = [b"".join(read(f"{top}/log{number}") for top in directories) for number in range(writers)]
    names = [f"{d}/{name}" for top in directories for d in DIRECTORIES for name in os.listdir(f"{top}/{d}")]
    report({"logs": [f"{len(log)} {zlib.crc32(log)}" for log in logs], "names": sorted(names)})


if sys.argv[1] == "write":
    Writer(*map(int, sys.argv[2:])).run()
else:
    gather(int(sys.argv[2]), sys.argv[3:])
