// Calls on ordinary files, for copying a tree in and out. None follows a final symbolic link.
#include "addon.h"
#include <sys/stat.h>
#include <sys/xattr.h>

// statAt(directory, name, into): fills in a struct statx. An empty name means the descriptor itself.
FUNCTION(stat_at) {
  ARGUMENTS(3);
  return outcome(env, statx(integer(env, argv[0]), string(env, argv[1]), AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH,
                            STATX_BASIC_STATS | STATX_BTIME, (struct statx *)buffer(env, argv[2]).data));
}

FUNCTION(open_at) {
  ARGUMENTS(3);
  return outcome(env, openat(integer(env, argv[0]), string(env, argv[1]), integer(env, argv[2]) | O_CLOEXEC));
}

// writeAt(fd, data, length, offset). A caller waits for each, and Node's own adds a quarter to its time.
FUNCTION(write_at) {
  ARGUMENTS(4);
  return outcome(env, pwrite(integer(env, argv[0]), buffer(env, argv[1]).data, integer(env, argv[2]),
                             integer(env, argv[3])));
}

// xattrListLength(fd)
FUNCTION(xattr_list_length) {
  ARGUMENTS(1);
  return outcome(env, flistxattr(integer(env, argv[0]), NULL, 0));
}

FUNCTION(list_xattrs) {
  ARGUMENTS(2);
  bytes names = buffer(env, argv[1]);
  return outcome(env, llistxattr(string(env, argv[0]), names.data, names.length));
}

FUNCTION(get_xattr) {
  ARGUMENTS(3);
  bytes value = buffer(env, argv[2]);
  return outcome(env, lgetxattr(string(env, argv[0]), string(env, argv[1]), value.data, value.length));
}

FUNCTION(set_xattr) {
  ARGUMENTS(3);
  bytes value = buffer(env, argv[2]);
  return outcome(env, lsetxattr(string(env, argv[0]), string(env, argv[1]), value.data, value.length, 0));
}

FUNCTION(remove_xattr) {
  ARGUMENTS(2);
  return outcome(env, lremovexattr(string(env, argv[0]), string(env, argv[1])));
}

FUNCTION(set_times) {
  ARGUMENTS(5);
  struct timespec times[2] = {{integer(env, argv[1]), integer(env, argv[2])},
                              {integer(env, argv[3]), integer(env, argv[4])}};
  return outcome(env, utimensat(AT_FDCWD, string(env, argv[0]), times, AT_SYMLINK_NOFOLLOW));
}

// glibc has had a function for this only since 2.33.
FUNCTION(make_node) {
  ARGUMENTS(3);
  return outcome(env, syscall(SYS_mknodat, AT_FDCWD, string(env, argv[0]), (long)integer(env, argv[1]),
                              (long)integer(env, argv[2])));
}

FUNCTION(seek) {
  ARGUMENTS(3);
  return outcome(env, lseek(integer(env, argv[0]), integer(env, argv[1]), integer(env, argv[2])));
}

FUNCTION(lock_file) {
  ARGUMENTS(1);
  struct flock lock = {.l_type = F_WRLCK};
  return outcome(env, syscall(SYS_fcntl, (long)integer(env, argv[0]), F_SETLK, &lock));
}

static void write_out(job *task) { sync_file_range(task->arguments[0], 0, 0, SYNC_FILE_RANGE_WRITE); }

// startWriteback(fd): sends a file's dirty pages on their way. A failure is left for the next fdatasync to report.
FUNCTION(start_writeback) {
  ARGUMENTS(1);
  return start_job(env, (job){.run = write_out, .arguments = {integer(env, argv[0])}});
}

void export_files(napi_env env, napi_value exports) {
  EXPORT("startWriteback", start_writeback);
  EXPORT("statAt", stat_at);
  EXPORT("openAt", open_at);
  EXPORT("writeAt", write_at);
  EXPORT("xattrListLength", xattr_list_length);
  EXPORT("listXattrs", list_xattrs);
  EXPORT("getXattr", get_xattr);
  EXPORT("setXattr", set_xattr);
  EXPORT("removeXattr", remove_xattr);
  EXPORT("setTimes", set_times);
  EXPORT("makeNode", make_node);
  EXPORT("seek", seek);
  EXPORT("lockFile", lock_file);
}
