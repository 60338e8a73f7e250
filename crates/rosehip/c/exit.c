// Each front ends the process through the core, which turns a status that would hide a fault into a failure.
//
// The loader looks in a program's own libraries before the C library, and in the core only after it. The call is bound
// when the front is loaded, since a signal handler may make it.
__attribute__((noreturn, noplt)) void rosehip_exit_at_once(int status);

void _exit(int status) { rosehip_exit_at_once(status); }
void _Exit(int status) { rosehip_exit_at_once(status); }
