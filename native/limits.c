// One resource limit of any process: RLIMIT_LOCKS, which Linux keeps and passes on but does not enforce.
#include "addon.h"
#include <sys/resource.h>

// lockLimit(pid): the soft limit, or 0 if there is none.
FUNCTION(lock_limit) {
  ARGUMENTS(1);
  struct rlimit limit;
  if (prlimit(integer(env, argv[0]), RLIMIT_LOCKS, NULL, &limit) < 0) return outcome(env, -1);
  return number(env, limit.rlim_cur > INT64_MAX ? 0 : limit.rlim_cur);
}

// setLockLimit(pid, soft): 0 lifts it as far as the hard limit.
FUNCTION(set_lock_limit) {
  ARGUMENTS(2);
  struct rlimit limit;
  pid_t pid = integer(env, argv[0]);
  if (prlimit(pid, RLIMIT_LOCKS, NULL, &limit) < 0) return outcome(env, -1);
  limit.rlim_cur = integer(env, argv[1]) ? (rlim_t)integer(env, argv[1]) : limit.rlim_max;
  return outcome(env, prlimit(pid, RLIMIT_LOCKS, &limit, NULL));
}

void export_limits(napi_env env, napi_value exports) {
  EXPORT("lockLimit", lock_limit);
  EXPORT("setLockLimit", set_lock_limit);
}
