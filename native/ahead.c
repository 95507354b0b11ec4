// Reading on the thread pool what the main thread is about to need.
#include "addon.h"
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>

// Unlike POSIX_FADV_WILLNEED, this fills the cache with large pages, which cost less to make and to read.
static void run_cache_range(job *task) {
  off_t offset = task->arguments[0];
  int file = open(task->input.data, O_RDONLY | O_CLOEXEC);
  int sink = file < 0 ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC);
  if (sink >= 0) posix_fadvise(file, 0, 0, POSIX_FADV_SEQUENTIAL);
  if (sink >= 0 && offset < 0) offset = lseek(file, offset, SEEK_END);
  if (sink < 0 || sendfile(sink, file, &offset, task->arguments[1]) < 0) task->status = -errno;
  if (sink >= 0) close(sink);
  if (file >= 0) close(file);
}

// cacheRange(path, offset, length): brings that part of a file into the page cache. A negative offset counts from its end.
FUNCTION(cache_range) {
  ARGUMENTS(3);
  return start_job(env, (job){.run = run_cache_range,
                              .arguments = {integer(env, argv[1]), integer(env, argv[2])},
                              .input = buffer(env, argv[0])});
}

// What is learnt of one name. Each length is negative if its call failed or was not made.
typedef struct {
  struct statx stat;
  int32_t content_length, xattrs_length;
  char xattrs[24];
} preview;

static void read_whole(int directory, const char *name, preview *found, char *content) {
  int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (fd < 0) return;
  found->xattrs_length = flistxattr(fd, found->xattrs, sizeof found->xattrs);
  if (found->xattrs_length < 0 && errno == ENOTSUP) found->xattrs_length = 0;
  found->content_length = pread(fd, content, found->stat.stx_size, 0);
  close(fd);
}

static void run_read_files(job *task) {
  int directory = task->arguments[0];
  size_t room = task->arguments[1];
  bytes names = task->input, *out = &task->output;
  if (!(out->data = malloc(room))) abort();
  for (char *name = names.data; name < names.data + names.length; name += strlen(name) + 1) {
    if (out->length + sizeof(preview) > room) break;
    preview found = {.content_length = -1, .xattrs_length = -1};
    char *content = out->data + out->length + sizeof found;
    int failed = statx(directory, name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &found.stat);
    if (!failed && S_ISREG(found.stat.stx_mode) && found.stat.stx_size <= (room - out->length - sizeof found) / 2)
      read_whole(directory, name, &found, content);
    memcpy(out->data + out->length, &found, sizeof found);
    out->length += sizeof found + (found.content_length > 0 ? found.content_length : 0);
  }
  close(directory);
}

// readFiles(directory, names, room): each name ends in a zero byte. Gives a preview of each in turn, as far as
// the room goes, followed by its content if it is a file that takes at most half of the room that is left.
FUNCTION(read_files) {
  ARGUMENTS(3);
  int directory = syscall(SYS_fcntl, (long)integer(env, argv[0]), F_DUPFD_CLOEXEC, 0L);
  if (directory < 0) return outcome(env, -1);
  return start_job(env, (job){.run = run_read_files,
                              .arguments = {directory, integer(env, argv[2])},
                              .input = buffer(env, argv[1])});
}

void export_ahead(napi_env env, napi_value exports) {
  EXPORT("readFiles", read_files);
  EXPORT("cacheRange", cache_range);
}
