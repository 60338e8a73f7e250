// Stands for libroctracer64 on a machine that lacks it.
#include "profiler.h"

enum { SUCCESS = 0, INVALID_ARGUMENT = -3, NOT_IMPLEMENTED = -8 };

uint32_t roctracer_version_major(void) { return 4; }

uint32_t roctracer_version_minor(void) { return 1; }

const char* roctracer_error_string(void) { return NO_RECORDS; }

const char* roctracer_op_string(void) { return NULL; }

void* roctracer_default_pool(void) { return NULL; }

void* roctracer_default_pool_expl(void) { return NULL; }

int roctracer_get_timestamp(uint64_t* time) { return time ? (*time = now(), SUCCESS) : INVALID_ARGUMENT; }

// These return nothing.
void roctracer_start(void) { say_that_nothing_is_recorded("roctracer"); }

void roctracer_stop(void) {}

// Each name in roctracer.txt leads here.
static int unsupported(void) { return say_that_nothing_is_recorded("roctracer"), NOT_IMPLEMENTED; }
#include "unsupported.h"
