// Reports what a launch has told it. It declares one argument and 64 threads, and is given more of both.
#include <hip/hip_runtime.h>

extern "C" __global__ __launch_bounds__(64) void tell(unsigned long* out) {
  auto packet = (const unsigned short*)__builtin_amdgcn_dispatch_ptr();
  auto arguments = (const unsigned long*)__builtin_amdgcn_kernarg_segment_ptr();
  out[0] = (unsigned long)packet;
  out[1] = (unsigned long)arguments;
  out[2] = packet[1];
  out[3] = arguments[5];
  out[4] = arguments[100];
  atomicAdd(out + 5, 1ul);
}
