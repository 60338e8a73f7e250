kernel void NAME(global int* out) { *out = 42; }
