#include "addon.h"
#include <malloc.h>

_Atomic int ended_jobs;

static void run_job(napi_env env, void *data) {
  (void)env;
  ((job *)data)->run(data);
  ended_jobs++;
}

static void finish_job(napi_env env, napi_status status, void *data) {
  (void)status;
  job *task = data;
  ended_jobs--;
  napi_value result = number(env, task->status);
  if (task->status >= 0) napi_create_buffer_copy(env, task->output.length, task->output.data, NULL, &result);
  napi_resolve_deferred(env, task->deferred, result);
  napi_delete_async_work(env, task->work);
  free(task->input.data);
  free(task->output.data);
  free(task);
}

napi_value start_job(napi_env env, job task) {
  job *copy = malloc(sizeof task);
  char *input = malloc(task.input.length + 1);
  if (!copy || !input) abort();
  if (task.input.length) memcpy(input, task.input.data, task.input.length);
  *copy = task;
  copy->input.data = input;
  napi_value promise, name;
  napi_create_promise(env, &copy->deferred, &promise);
  napi_create_string_utf8(env, "epochfs", NAPI_AUTO_LENGTH, &name);
  napi_create_async_work(env, NULL, name, run_job, finish_job, copy, &copy->work);
  napi_queue_async_work(env, copy->work);
  return promise;
}

// Calls a function from the event loop.
void call_back(napi_env env, napi_async_context context, napi_ref callback) {
  napi_handle_scope scope;
  napi_value function, receiver, error;
  napi_open_handle_scope(env, &scope);
  napi_get_reference_value(env, callback, &function);
  napi_get_global(env, &receiver);
  if (napi_make_callback(env, context, receiver, function, 0, NULL, NULL) == napi_pending_exception) {
    napi_get_and_clear_last_exception(env, &error);
    napi_fatal_exception(env, error);
  }
  napi_close_handle_scope(env, scope);
}

// Gives the kernel back the free pages of malloc's heaps. Other C libraries do that by themselves.
FUNCTION(trim_memory) {
  (void)info;
#ifdef __GLIBC__
  malloc_trim(0);
#endif
  return number(env, 0);
}

NAPI_MODULE_INIT() {
  EXPORT("trimMemory", trim_memory);
  export_client(env, exports);
  export_ahead(env, exports);
  export_device(env, exports);
  export_files(env, exports);
  export_helper(env, exports);
  export_limits(env, exports);
  export_mappings(env, exports);
  return exports;
}
