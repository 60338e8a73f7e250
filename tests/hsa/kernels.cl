// Kernels without hidden arguments, which a packet can launch with nothing but their own.
static uint thread(void) { return __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x(); }

__attribute__((visibility("default"))) volatile constant int counter = 5;

kernel void scale(global int* values, int factor) { values[thread()] = thread() * factor + counter; }

// Appends a decimal digit, so that the result shows the order of the packets.
kernel void append(global int* number, int digit) { *number = *number * 10 + digit; }

// Takes the value's place in an amd_signal_t, and changes it without an interrupt.
kernel void set_signal(global volatile long* signal, int value) { signal[1] = value; }

kernel void trap(global int* unused, int also_unused) { __builtin_trap(); }
