// Obtaining, passing on, reading and writing a /dev/fuse descriptor.
#include "addon.h"
#include <sys/mount.h>
#include <sys/socket.h>
#include <uv.h>

#define UNSHARE_TABLE 2 // CLOSE_RANGE_UNSHARE

FUNCTION(call_mount) {
  ARGUMENTS(5);
  return outcome(env, mount(string(env, argv[0]), string(env, argv[1]), string(env, argv[2]),
                            integer(env, argv[3]), string(env, argv[4])));
}

FUNCTION(socket_pair) {
  ARGUMENTS(1);
  return outcome(env, socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, (int *)buffer(env, argv[0]).data));
}

typedef union {
  struct cmsghdr header;
  char space[CMSG_SPACE(sizeof(int))];
} rights;

static struct msghdr envelope(struct iovec *byte, rights *control) {
  return (struct msghdr){
      .msg_iov = byte, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof *control};
}

FUNCTION(send_descriptor) {
  ARGUMENTS(2);
  int fd = integer(env, argv[1]);
  rights control = {
      .header = {.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
  memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
  struct iovec byte = {&(char){0}, 1};
  struct msghdr message = envelope(&byte, &control);
  return outcome(env, sendmsg(integer(env, argv[0]), &message, MSG_NOSIGNAL));
}

FUNCTION(receive_descriptor) {
  ARGUMENTS(1);
  rights control;
  struct iovec byte = {&(char){0}, 1};
  struct msghdr message = envelope(&byte, &control);
  if (recvmsg(integer(env, argv[0]), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0) return outcome(env, -1);
  if (!CMSG_FIRSTHDR(&message)) return number(env, -EBADMSG);
  int fd;
  memcpy(&fd, CMSG_DATA(&control.header), sizeof fd);
  return number(env, fd);
}

// send(fd, reply, length)
FUNCTION(send_reply) {
  ARGUMENTS(3);
  return outcome(env, write(integer(env, argv[0]), buffer(env, argv[1]).data, integer(env, argv[2])));
}

// receive(fd, request, spinMicroseconds): reads until something arrives, a job ends or the time is up.
FUNCTION(receive_request) {
  ARGUMENTS(3);
  int fd = integer(env, argv[0]);
  bytes request = buffer(env, argv[1]);
  int64_t spin = integer(env, argv[2]);
  uint64_t deadline = uv_hrtime() + spin * 1000;
  for (;;) {
    ssize_t count = read(fd, request.data, request.length);
    if (count >= 0 || errno != EAGAIN) return outcome(env, count);
    if (ended_jobs > 0 || uv_hrtime() >= deadline) return number(env, -EAGAIN);
  }
}

typedef struct {
  uv_poll_t poll;
  napi_env env;
  napi_ref callback;
  napi_async_context context;
} watcher;

static void on_readable(uv_poll_t *poll, int status, int events) {
  (void)status, (void)events;
  watcher *self = (watcher *)poll;
  call_back(self->env, self->context, self->callback);
}

// watch(fd, callback): makes fd non-blocking, and calls back on the event loop while it is readable.
FUNCTION(watch) {
  ARGUMENTS(2);
  uv_loop_t *loop;
  napi_get_uv_event_loop(env, &loop);
  watcher *self = calloc(1, sizeof *self);
  if (!self) abort();
  int status = uv_poll_init(loop, &self->poll, integer(env, argv[0]));
  if (status < 0) {
    free(self);
    return number(env, status);
  }
  napi_value name, handle;
  self->env = env;
  napi_create_reference(env, argv[1], 1, &self->callback);
  napi_create_string_utf8(env, "epochfs", NAPI_AUTO_LENGTH, &name);
  napi_async_init(env, NULL, name, &self->context);
  uv_poll_start(&self->poll, UV_READABLE, on_readable);
  napi_create_external(env, self, NULL, NULL, &handle);
  return handle;
}

static void on_closed(uv_handle_t *handle) {
  watcher *self = (watcher *)handle;
  napi_async_destroy(self->env, self->context);
  free(self);
}

FUNCTION(unwatch) {
  ARGUMENTS(1);
  watcher *self;
  if (napi_get_value_external(env, argv[0], (void **)&self) != napi_ok) return number(env, -EINVAL);
  napi_delete_reference(env, self->callback);
  uv_close((uv_handle_t *)&self->poll, on_closed);
  return number(env, 0);
}

// A notification can sleep, unkillably, on a lock whose holder waits for the server. If the server is
// killed just then, this thread outlives it. With a descriptor table of its own it does not keep the
// store locked, so a successor can start, answer the holder, and so set it free.
static void write_messages(void *data) {
  job *task = data;
  unsigned fd = task->arguments[0];
  if (syscall(SYS_close_range, fd + 1, ~0U, UNSHARE_TABLE) == 0) syscall(SYS_close_range, 0, fd - 1, 0);
  uint32_t length;
  for (size_t at = 0; at < task->input.length; at += length) {
    memcpy(&length, task->input.data + at, sizeof length);
    task->output.data[task->output.length++] = write(fd, task->input.data + at, length) < 0 ? errno : 0;
  }
}

static void run_write_each(job *task) {
  uv_thread_t thread; // glibc 2.34 gave pthread_create a new symbol version.
  task->output.data = malloc(task->arguments[1] + 1);
  task->status = task->output.data ? uv_thread_create(&thread, write_messages, task) : -ENOMEM;
  if (task->status == 0) uv_thread_join(&thread);
}

// writeEach(fd, messages, count): one write for each message, which starts with its own length.
// Gives one byte for each: its errno, or 0.
FUNCTION(write_each) {
  ARGUMENTS(3);
  return start_job(env, (job){.run = run_write_each,
                              .arguments = {integer(env, argv[0]), integer(env, argv[2])},
                              .input = buffer(env, argv[1])});
}

FUNCTION(page_size) {
  (void)info;
  return number(env, getpagesize());
}

void export_device(napi_env env, napi_value exports) {
  EXPORT("mount", call_mount);
  EXPORT("socketPair", socket_pair);
  EXPORT("sendDescriptor", send_descriptor);
  EXPORT("receiveDescriptor", receive_descriptor);
  EXPORT("send", send_reply);
  EXPORT("receive", receive_request);
  EXPORT("watch", watch);
  EXPORT("unwatch", unwatch);
  EXPORT("writeEach", write_each);
  EXPORT("pageSize", page_size);
}
