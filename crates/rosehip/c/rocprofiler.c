// Stands for librocprofiler-sdk on a machine that lacks it. It never calls a tool back, so no tool starts.
#include <sys/syscall.h>
#include <unistd.h>

#include "profiler.h"

enum { SUCCESS = 0, NOT_IMPLEMENTED = 17, INVALID_ARGUMENT = 19 };

const char* rocprofiler_get_status_name(int status) {
  if (status == SUCCESS) return "ROCPROFILER_STATUS_SUCCESS";
  return status == INVALID_ARGUMENT ? "ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT" : "ROCPROFILER_STATUS_ERROR_NOT_IMPLEMENTED";
}

const char* rocprofiler_get_status_string(int status) {
  return status == NOT_IMPLEMENTED ? NO_RECORDS : rocprofiler_get_status_name(status);
}

int rocprofiler_get_timestamp(uint64_t* time) { return time ? (*time = now(), SUCCESS) : INVALID_ARGUMENT; }

int rocprofiler_get_thread_id(uint64_t* id) { return id ? (*id = syscall(SYS_gettid), SUCCESS) : INVALID_ARGUMENT; }

int rocprofiler_is_initialized(int* answer) { return answer ? (*answer = false, SUCCESS) : INVALID_ARGUMENT; }

int rocprofiler_is_finalized(int* answer) { return answer ? (*answer = false, SUCCESS) : INVALID_ARGUMENT; }

// Frameworks register their tool when they start, long before anybody asks them to record.
int rocprofiler_force_configure(void) { return NOT_IMPLEMENTED; }

// Each name in rocprofiler.txt leads here.
static int unsupported(void) { return say_that_nothing_is_recorded("rocprofiler-sdk"), NOT_IMPLEMENTED; }
#include "unsupported.h"
