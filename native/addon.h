// The system calls that Node lacks. Every function returns a negative errno when its call fails;
// src/system/addon.ts gives the types.
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#define NAPI_VERSION 8
#include <errno.h>
#include <fcntl.h>
#include <node_api.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#define FUNCTION(name) static napi_value name(napi_env env, napi_callback_info info)
#define ARGUMENTS(count) \
  napi_value argv[count]; \
  napi_get_cb_info(env, info, &(size_t){count}, argv, NULL, NULL)
#define EXPORT(js_name, function) \
  napi_define_properties(env, exports, 1, \
                         &(napi_property_descriptor){.utf8name = js_name, .method = function})

typedef struct {
  char *data;
  size_t length;
} bytes;

static inline int64_t integer(napi_env env, napi_value value) {
  int64_t result = -1;
  napi_get_value_int64(env, value, &result);
  return result;
}

static inline bytes buffer(napi_env env, napi_value value) {
  bytes result = {NULL, 0};
  napi_get_buffer_info(env, value, (void **)&result.data, &result.length);
  return result;
}

// Strings arrive as buffers that end in a zero byte, because names are bytes.
static inline const char *string(napi_env env, napi_value value) { return buffer(env, value).data; }

static inline napi_value number(napi_env env, int64_t value) {
  napi_value result;
  napi_create_int64(env, value, &result);
  return result;
}

static inline napi_value outcome(napi_env env, int64_t returned) {
  return number(env, returned < 0 ? -errno : returned);
}

// The headers of glibc 2.38 turn atoi and strtol into a function that older versions lack.
static inline uint64_t leading_number(const char *text) {
  uint64_t value = 0;
  for (; *text >= '0' && *text <= '9'; text++) value = value * 10 + (*text - '0');
  return value;
}

// A call that may block. It runs on the thread pool, and its promise gives `status` if that is
// negative, otherwise `output` as a buffer.
typedef struct job {
  void (*run)(struct job *);
  int64_t arguments[2];
  bytes input, output;
  int status;
  napi_deferred deferred;
  napi_async_work work;
} job;

// How many jobs have run, and wait for the event loop to resolve their promises.
extern _Atomic int ended_jobs;

napi_value start_job(napi_env env, job task);
void call_back(napi_env env, napi_async_context context, napi_ref callback);
void export_client(napi_env env, napi_value exports);
void export_ahead(napi_env env, napi_value exports);
void export_device(napi_env env, napi_value exports);
void export_files(napi_env env, napi_value exports);
void export_helper(napi_env env, napi_value exports);
void export_limits(napi_env env, napi_value exports);
void export_mappings(napi_env env, napi_value exports);
