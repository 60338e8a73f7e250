// libamdhip64.so.MAJOR is this file and, for each of HIP's functions, a jump into the core. A process may load several
// such fronts, and has one core behind them all.
void rosehip_note_hip_major(unsigned char major);

// The core looks for this if it is called before the constructor has run.
const unsigned char rosehip_hip_major = MAJOR;

__attribute__((constructor)) static void introduce(void) { rosehip_note_hip_major(MAJOR); }

// The loader looks in a program's own libraries before the C library, and in the core only after it. The call is bound
// when the front is loaded, since a signal handler may make it.
__attribute__((noreturn, noplt)) void rosehip_exit_at_once(int status);

void _exit(int status) { rosehip_exit_at_once(status); }
void _Exit(int status) { rosehip_exit_at_once(status); }
