import { expect } from 'vitest';
import type { Cases } from '../case.js';

export const special: Cases = {
  async 'a FIFO carries data between processes'({ sh }) {
    expect(await sh('mkfifo p; echo through >p & cat p; wait; stat -c "%F %s" p')).toBe('through\nfifo 0\n');
  },

  async 'a socket accepts connections, also under a new name, and stays when closed'({ python }) {
    const seen = await python(`
      import socket
      server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
      server.bind("s"); server.listen()
      os.rename("s", "moved")
      client.connect("moved"); client.send(b"hi")
      report(server.accept()[0].recv(2))
      server.close()
      report(stat.S_ISSOCK(uncached_stat("moved").st_mode))
      report(attempt(socket.socket(socket.AF_UNIX).bind, "moved"), attempt(socket.socket(socket.AF_UNIX).connect, "moved"))`);
    expect(seen).toEqual(['hi', true, 'EADDRINUSE', 'ECONNREFUSED']);
  },

  async 'scripts and programs run, but only with an execute bit'({ sh }) {
    const seen = await sh(`
      printf '#!/bin/sh\\necho script\\n' >s; ./s 2>/dev/null || echo "refused $?"
      chmod +x s; ./s
      cp /bin/echo echo; ./echo program`);
    expect(seen).toBe('refused 126\nscript\nprogram\n');
  },

  async 'a running program cannot be written, but can be removed'({ python }) {
    const seen = await python(`
      import shutil, subprocess
      shutil.copy("/bin/cat", "cat")
      running = subprocess.Popen(["./cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
      report(attempt(write, "cat"), attempt(os.unlink, "cat"), running.communicate(b"still here")[0])`);
    expect(seen).toEqual(['ETXTBSY', 'ok', 'still here']);
  },

  async 'inotify reports changes made through the directory'({ python }) {
    const seen = await python(`
      modify, created, deleted = 0x2, 0x100, 0x200
      watcher = checked(libc.inotify_init())
      checked(libc.inotify_add_watch(watcher, b".", modify | created | deleted))
      for change in lambda: os.mknod("f"), lambda: os.truncate("f", 1), lambda: os.unlink("f"):
          change()
          report(struct.unpack_from("iI", os.read(watcher, 4096))[1])`);
    expect(seen).toEqual([0x100, 0x2, 0x200]);
  },

  async 'a file is not a terminal, and an unknown ioctl fails'({ python }) {
    const seen = await python(`
      fd = create("f")
      report(os.isatty(fd), attempt(fcntl.ioctl, fd, 0x8004_7A7A, bytes(4)))`);
    expect(seen).toEqual([false, 'ENOTTY']);
  },

  async 'a reflink copies the data or is refused'({ sh }) {
    const seen = await sh(
      'echo data >f; if cp --reflink=always f g 2>/dev/null; then cat g; else echo refused; fi',
    );
    expect(seen).toMatch(/^(data|refused)\n$/);
  },

  async 'a file flag is kept or refused'({ python }) {
    const [seen] = await python(`
      fd, get_flags, set_flags, no_dump = create("f"), 0x8008_6601, 0x4008_6602, 0x40
      flags = lambda: struct.unpack("l", fcntl.ioctl(fd, get_flags, bytes(8)))[0]
      current = flags() if attempt(flags) == "ok" else 0
      result = attempt(fcntl.ioctl, fd, set_flags, struct.pack("l", current | no_dump))
      report(f"kept {bool(flags() & no_dump)}" if result == "ok" else result)`);
    expect(seen).toMatch(/^(kept True|ENOTTY|ENOTSUP)$/);
  },
};

export const specialAsRoot: Cases = {
  async 'device nodes keep their numbers'({ sh }) {
    const seen = await sh('mknod c c 1 3; mknod b b 4000 70000; stat --cached=never -c "%F %t %T" c b');
    expect(seen).toBe('character special file 1 3\nblock special file fa0 11170\n');
  },
};
