// System calls on our own mount, made by a short-lived child process that shares our memory, and so starts
// as fast as a thread. Unlike a thread it has its own limits and descriptors, and can be killed alone.
#include "addon.h"
#include <limits.h>
#include <linux/magic.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <time.h>

#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

// The input is this header, the mount's path, and then four strings for each call: what to do, the
// directory, the name in it, and an argument. src/fuse/helper.ts writes it.
typedef struct {
  uint64_t major, minor, tag, seconds, count;
} header;

static const char *next(const char *text) { return text + strlen(text) + 1; }

static int or_errno(long returned) { return returned < 0 ? -errno : returned; }

// Another filesystem may be mounted at any name, and must be left alone.
static int open_ours(const header *mount, int directory, const char *name, int flags) {
  struct statx found;
  int fd = openat(directory, name, flags | O_NOFOLLOW);
  if (fd < 0) return -errno;
  if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &found) == 0 && found.stx_dev_major == mount->major &&
      found.stx_dev_minor == mount->minor)
    return fd;
  close(fd);
  return -EXDEV;
}

// 0 if nobody has a lock, 1 if the kernel does not say who, and otherwise 1 more than the holder's pid.
static int test_lock(const header *mount, int directory, const char *name) {
  struct flock lock = {.l_type = F_WRLCK};
  int fd = open_ours(mount, directory, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (fd < 0) return fd;
  int status = or_errno(syscall(SYS_fcntl, fd, F_OFD_GETLK, &lock));
  close(fd);
  if (status < 0 || lock.l_type == F_UNLCK) return status;
  return lock.l_pid > 0 ? lock.l_pid + 1 : 1;
}

// The kernel takes a file's size from the answer.
static int ask_size(int fd) {
  struct statx found;
  return or_errno(statx(fd, "", AT_EMPTY_PATH, STATX_SIZE, &found));
}

// Setting the mtime alone raises IN_MODIFY. Even where that is refused, the kernel learns the size.
static int reach(const header *mount, int directory, const char *name, int touch) {
  struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_NOW}};
  int fd = open_ours(mount, directory, name, O_PATH);
  if (fd < 0) return fd;
  int status = touch ? or_errno(utimensat(fd, "", times, AT_EMPTY_PATH)) : 0;
  if (status < 0) ask_size(fd);
  close(fd);
  return status;
}

static int refresh(const header *mount, int directory, const char *name) {
  int fd = open_ours(mount, directory, name, O_PATH);
  if (fd < 0) return fd;
  int status = ask_size(fd);
  close(fd);
  return status;
}

static int write_back(const header *mount, int directory, const char *name) {
  int fd = open_ours(mount, directory, name, O_RDONLY | O_DIRECTORY);
  if (fd < 0) return fd;
  int status = or_errno(syncfs(fd));
  close(fd);
  return status;
}

static int create(int directory, const char *name, long type) {
  if (type == S_IFDIR) return or_errno(mkdirat(directory, name, 0));
  if (type == S_IFLNK) return or_errno(symlinkat(name, directory, name));
  return or_errno(syscall(SYS_mknodat, directory, name, type, 0L));
}

static int call(const header *mount, int root, int directory, char action, const char *name, const char *argument) {
  switch (action) {
  case 'L': return test_lock(mount, directory, name);
  case 'K': return reach(mount, directory, name, 0);
  case 'T': return reach(mount, directory, name, 1);
  case 'A': return refresh(mount, directory, name);
  case 'S': return write_back(mount, directory, name);
  case 'C': return create(directory, name, leading_number(argument));
  case 'U': return or_errno(unlinkat(directory, name, 0));
  case 'R': return or_errno(unlinkat(directory, name, AT_REMOVEDIR));
  case 'M': return or_errno(renameat2(root, argument, directory, name, RENAME_NOREPLACE));
  default: return -EINVAL;
  }
}

// With the server's descriptors, a helper that waits for a killed server would keep the mount from ending.
static int isolate(const header *mount) {
  struct sigevent kill = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  struct itimerspec deadline = {.it_value.tv_sec = mount->seconds};
  struct rlimit limit;
  int timer;
  if (syscall(SYS_close_range, 0, ~0U, 0) < 0 || getrlimit(RLIMIT_LOCKS, &limit) < 0) return -errno;
  limit.rlim_cur = mount->tag;
  if (setrlimit(RLIMIT_LOCKS, &limit) < 0 || syscall(SYS_timer_create, CLOCK_MONOTONIC, &kill, &timer) < 0)
    return -errno;
  return or_errno(syscall(SYS_timer_settime, timer, 0, &deadline, NULL));
}

// An id that no other mount gets until the next boot, or 0 before Linux 6.8. Older headers have no name for its field.
static uint64_t unique_mount_id(int fd) {
  enum { WANTED = 0x4000, FIELD = 18 };
  union {
    struct statx named;
    uint64_t fields[FIELD + 1];
  } found;
  if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, WANTED, &found.named) < 0) return 0;
  return found.named.stx_mask & WANTED ? found.fields[FIELD] : 0;
}

// The unique id of the mount in which a helper last worked.
static _Atomic uint64_t latest_mount;

// Asking for the kind is a round trip to the server, so a mount is not asked twice in a row.
static int is_fuse(int root) {
  struct statfs kind;
  uint64_t id = unique_mount_id(root);
  if (id != 0 && id == latest_mount) return 1;
  if (fstatfs(root, &kind) < 0 || kind.f_type != FUSE_SUPER_MAGIC) return 0;
  latest_mount = id;
  return 1;
}

// After an unmount, its device number may pass to a filesystem of any kind. It cannot while the root is open.
static int open_root(const header *mount, const char *path) {
  int root = open_ours(mount, AT_FDCWD, path, O_PATH | O_DIRECTORY);
  return root < 0 || is_fuse(root) ? root : -EXDEV;
}

static int make_calls(job *task) {
  const header *mount = (header *)task->input.data;
  const char *text = (char *)(mount + 1), *opened = NULL;
  int status = isolate(mount), root = status < 0 ? status : open_root(mount, text), directory = -1;
  if (root < 0) return root;
  for (uint64_t at = 0; at < mount->count; at++) {
    const char *action = next(text), *path = next(action), *name = next(path), *argument = text = next(name);
    if (!opened || strcmp(opened, path) != 0) {
      if (directory >= 0) close(directory);
      directory = open_ours(mount, root, opened = path, O_PATH | O_DIRECTORY);
    }
    ((int32_t *)task->output.data)[at] =
        directory < 0 ? directory : call(mount, root, directory, *action, name, argument);
  }
  return 0;
}

static int helper_main(void *data) {
  ((job *)data)->status = make_calls(data);
  return 0;
}

// The child borrows this thread's stack and errno while the thread is suspended. No handler of ours may run in it.
static void run_helper(job *task) {
  _Alignas(16) char stack[64 << 10];
  uint64_t all = ~0ULL, before;
  task->output.length = ((header *)task->input.data)->count * sizeof(int32_t);
  if (!(task->output.data = malloc(task->output.length + 1))) abort();
  task->status = -EINTR;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
  pid_t pid = clone(helper_main, stack + sizeof stack, CLONE_VM | CLONE_VFORK, task);
  if (pid < 0) task->status = -errno;
  else waitpid(pid, NULL, __WALL);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
}

// callInHelper(input): one 32-bit result for each call. It fails with EINTR if the helper was killed.
FUNCTION(call_in_helper) {
  ARGUMENTS(1);
  return start_job(env, (job){.run = run_helper, .input = buffer(env, argv[0])});
}

// isLatestMountAt(major, minor, path): 1 if the latest helper's mount has that device and is still at that path.
// The statmount call (Linux 6.8) does not touch the mount. It is declared here for older headers.
FUNCTION(is_latest_mount_at) {
  ARGUMENTS(3);
  enum { STATMOUNT = 457, DEVICE_AND_PATH = 0x01 | 0x10 };
  struct {
    uint32_t size, spare;
    uint64_t id, wanted;
  } request = {sizeof request, 0, latest_mount, DEVICE_AND_PATH};
  struct {
    uint64_t size, given;
    uint32_t major, minor, before[21], path_at, after[100];
    char strings[PATH_MAX];
  } found;
  return number(env, request.id != 0 && syscall(STATMOUNT, &request, &found, sizeof found, 0) == 0 &&
                         (found.given & DEVICE_AND_PATH) == DEVICE_AND_PATH &&
                         found.major == integer(env, argv[0]) && found.minor == integer(env, argv[1]) &&
                         strcmp(found.strings + found.path_at, string(env, argv[2])) == 0);
}

void export_helper(napi_env env, napi_value exports) {
  EXPORT("callInHelper", call_in_helper);
  EXPORT("isLatestMountAt", is_latest_mount_at);
}
