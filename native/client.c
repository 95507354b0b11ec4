// What lets a command start quickly. Node's `net` and `zlib` take longer to load than a checkpoint takes.
#include "addon.h"
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <uv.h>

// Node has had it since 20.4, but its headers declare it only for a later NAPI_VERSION.
napi_status node_api_create_external_string_latin1(napi_env, char *, size_t, napi_finalize, void *,
                                                   napi_value *, bool *);

// mapFile(fd, length, asText): a buffer that must not be written, or a string in Latin-1. It stays mapped.
FUNCTION(map_file) {
  ARGUMENTS(3);
  size_t length = integer(env, argv[1]);
  char *data = mmap(NULL, length, PROT_READ, MAP_PRIVATE, integer(env, argv[0]), 0);
  if (data == MAP_FAILED) return outcome(env, -1);
  napi_value result = number(env, -EINVAL);
  if (integer(env, argv[2]))
    node_api_create_external_string_latin1(env, data, length, NULL, NULL, &result, &(bool){0});
  else napi_create_external_buffer(env, length, data, NULL, NULL, &result);
  return result;
}

// checksum(data): 32 bits that tell of damage. They are the same only on one machine.
FUNCTION(checksum) {
  ARGUMENTS(1);
  bytes data = buffer(env, argv[0]);
  uint64_t sum = data.length;
  for (size_t at = 0; at < data.length; at += sizeof sum) {
    uint64_t word = 0;
    if (data.length - at >= sizeof word) memcpy(&word, data.data + at, sizeof word);
    else memcpy(&word, data.data + at, data.length - at);
    sum = (sum ^ word) * 0x9e3779b97f4a7c15;
    sum ^= sum >> 32;
  }
  return number(env, (uint32_t)sum);
}

typedef struct {
  uv_poll_t poll;
  int fd, events;
  napi_env env;
  napi_ref callback;
} client;

static client *client_of(napi_env env, napi_value handle) {
  void *self = NULL;
  napi_get_value_external(env, handle, &self);
  return self;
}

static void on_ready(uv_poll_t *poll, int status, int events) {
  (void)events;
  client *self = (client *)poll;
  // libuv stops at an error, but what was sent before it is still to be read.
  if (status < 0) uv_poll_start(poll, self->events, on_ready);
  call_back(self->env, NULL, self->callback);
}

// Also for a program that ends with the socket open: its event loop runs once more, and must not call back.
// Node has unloaded this file by the time that its handles are closed.
static void release(void *data) {
  client *self = data;
  napi_delete_reference(self->env, self->callback);
  uv_close((uv_handle_t *)&self->poll, (uv_close_cb)free);
  close(self->fd);
}

// Connecting to a Unix socket never waits: if its queue is full, that is EAGAIN.
static int connect_to(const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  if (strlen(path) >= sizeof address.sun_path) return -ENAMETOOLONG;
  strcpy(address.sun_path, path);
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0) return -errno;
  if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0) return fd;
  int error = errno;
  close(fd);
  return -error;
}

// openSocket(path, onReady)
FUNCTION(open_socket) {
  ARGUMENTS(2);
  int fd = connect_to(string(env, argv[0]));
  if (fd < 0) return number(env, fd);
  uv_loop_t *loop;
  napi_get_uv_event_loop(env, &loop);
  client *self = calloc(1, sizeof *self);
  if (!self) abort();
  int status = uv_poll_init(loop, &self->poll, fd);
  if (status < 0) {
    close(fd);
    free(self);
    return number(env, status);
  }
  self->fd = fd, self->env = env;
  napi_create_reference(env, argv[1], 1, &self->callback);
  napi_add_env_cleanup_hook(env, release, self);
  napi_value handle;
  napi_create_external(env, self, NULL, NULL, &handle);
  return handle;
}

// pollSocket(socket, events, keepsAlive): calls back while it is readable (1) or writable (2).
FUNCTION(poll_socket) {
  ARGUMENTS(3);
  client *self = client_of(env, argv[0]);
  (integer(env, argv[2]) ? uv_ref : uv_unref)((uv_handle_t *)&self->poll);
  int events = integer(env, argv[1]);
  if (events == self->events) return number(env, 0);
  return number(env, uv_poll_start(&self->poll, self->events = events, on_ready));
}

FUNCTION(read_socket) {
  ARGUMENTS(2);
  bytes into = buffer(env, argv[1]);
  return outcome(env, read(client_of(env, argv[0])->fd, into.data, into.length));
}

FUNCTION(write_socket) {
  ARGUMENTS(2);
  bytes data = buffer(env, argv[1]);
  return outcome(env, send(client_of(env, argv[0])->fd, data.data, data.length, MSG_NOSIGNAL));
}

FUNCTION(close_socket) {
  ARGUMENTS(1);
  client *self = client_of(env, argv[0]);
  napi_remove_env_cleanup_hook(env, release, self);
  release(self);
  return number(env, 0);
}

void export_client(napi_env env, napi_value exports) {
  EXPORT("mapFile", map_file);
  EXPORT("checksum", checksum);
  EXPORT("openSocket", open_socket);
  EXPORT("pollSocket", poll_socket);
  EXPORT("readSocket", read_socket);
  EXPORT("writeSocket", write_socket);
  EXPORT("closeSocket", close_socket);
}
