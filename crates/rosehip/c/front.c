// libamdhip64.so.MAJOR is this file, exit.c and, for each of HIP's functions, a jump into the core. A process may load
// several such fronts, and has one core behind them all.
void rosehip_note_hip_major(unsigned char major);

// The core looks for this if it is called before the constructor has run.
const unsigned char rosehip_hip_major = MAJOR;

__attribute__((constructor)) static void introduce(void) { rosehip_note_hip_major(MAJOR); }
