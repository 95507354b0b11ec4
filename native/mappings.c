// The PROCMAP_QUERY ioctl (Linux 6.11), asked of every process.
#include "addon.h"
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>

// Declared here so that the addon builds with older kernel headers.
typedef struct {
  uint64_t size, query_flags, address, start, end, flags, page_size, offset, inode;
  uint32_t major, minor, name_size, build_id_size;
  uint64_t name, build_id;
} map_query;

#define MAP_QUERY _IOWR('f', 17, map_query)
enum { SHARED = 0x08, COVERING_OR_NEXT = 0x10, FILE_BACKED = 0x20 };

// Most processes are kernel threads, which have no memory and are asked only once. A reused pid has
// another inode number in /proc.
enum { REMEMBERED = 4096 };
static _Atomic uint64_t without_memory[REMEMBERED];

// A query also fails with ESRCH when it meets an exec, but that process has a program.
static int lacks_program(int proc, const char *pid) {
  char path[NAME_MAX + sizeof "/exe"], target;
  snprintf(path, sizeof path, "%s/exe", pid);
  return readlinkat(proc, path, &target, 1) < 0 && errno == ENOENT;
}

// Returns the errno that ended the answers.
static int query_process(job *task, int proc, const char *pid, FILE *found) {
  char path[NAME_MAX + sizeof "/maps"];
  snprintf(path, sizeof path, "%s/maps", pid);
  int maps = openat(proc, path, O_RDONLY | O_CLOEXEC);
  if (maps < 0) return errno;
  map_query query = {.size = sizeof query, .query_flags = SHARED | COVERING_OR_NEXT | FILE_BACKED};
  for (; ioctl(maps, MAP_QUERY, &query) == 0; query.address = query.end) {
    if (query.major != task->arguments[0] || query.minor != task->arguments[1]) continue;
    fwrite(&(double){query.inode}, sizeof(double), 1, found);
  }
  int error = errno;
  close(maps);
  return error;
}

static void query_processes(job *task) {
  DIR *proc = opendir("/proc");
  FILE *found = proc ? open_memstream(&task->output.data, &task->output.length) : NULL;
  if (!found) task->status = -errno;
  for (struct dirent *entry; task->status == 0 && (entry = readdir(proc));) {
    uint64_t pid = leading_number(entry->d_name), process = pid << 32 | (uint32_t)entry->d_ino;
    if (pid == 0 || without_memory[pid % REMEMBERED] == process) continue;
    int error = query_process(task, dirfd(proc), entry->d_name, found);
    if (error == ESRCH && lacks_program(dirfd(proc), entry->d_name)) without_memory[pid % REMEMBERED] = process;
    if (error == ENOTTY) task->status = -ENOTTY;
  }
  if (found) fclose(found);
  if (proc) closedir(proc);
}

// sharedMappings(major, minor): the inode number, as a double, of each shared mapping of that device.
FUNCTION(shared_mappings) {
  ARGUMENTS(2);
  return start_job(env,
                   (job){.run = query_processes, .arguments = {integer(env, argv[0]), integer(env, argv[1])}});
}

void export_mappings(napi_env env, napi_value exports) { EXPORT("sharedMappings", shared_mappings); }
