// Tensile joins two halves with `v_or_b32` after a `d16_hi` load, which on CDNA clears the register's other half.
#include <hip/hip_runtime.h>

#include <cstdlib>

__global__ void load_high_half(const unsigned short* half, unsigned* out) {
  unsigned value = 0x11112222;
  asm volatile("global_load_short_d16_hi %0, %1, off\n s_waitcnt vmcnt(0)" : "+v"(value) : "v"(half) : "memory");
  *out = value;
}

int main(int, char** words) {
  unsigned* data;
  if (hipMallocManaged(&data, 2 * sizeof *data)) return 2;
  data[0] = 0xabcd;
  load_high_half<<<1, 1>>>((unsigned short*)data, data + 1);
  return hipDeviceSynchronize() || data[1] != std::strtoul(words[1], nullptr, 16);
}
