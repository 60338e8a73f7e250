// with_hip CODE-OBJECT: each front uses the other's memory, on the second of two GPUs.
#include <hip/hip_runtime.h>

#include "check.h"

__global__ void twice(int* values) { values[threadIdx.x] *= 2; }

int main(int, char** words) {
  int *of_hip, result;
  CHECK(hipSetDevice(1) == hipSuccess && hipMalloc(&of_hip, 4096) == hipSuccess);
  start();
  hsa_amd_pointer_info_t info{sizeof info};
  OK(hsa_amd_pointer_info(of_hip + 1, &info, nullptr, nullptr, nullptr));
  CHECK(info.agentBaseAddress == of_hip && info.agentOwner.handle == gpu.handle);

  int* of_hsa = allocate(gpu);
  hipPointerAttribute_t attributes;
  // AMD's HIP keeps a table of its own.
  if (strcmp(getenv("ROSEHIP_REPLACE"), "hsa") != 0) {
    CHECK(hipPointerGetAttributes(&attributes, of_hsa) == hipSuccess && attributes.device == 1);
  }
  uint64_t scale = address_of(load(words[1]), "scale.kd");
  for (int* memory : {of_hip, of_hsa}) {
    auto done = signal_at(1);
    submit(new_queue(), dispatch(scale, memory, 3, done, 64));
    wait(done);
    twice<<<1, 64>>>(memory);
    CHECK(hipMemcpy(&result, memory + 10, 4, hipMemcpyDeviceToHost) == hipSuccess && result == 70);
  }
  OK(hsa_shut_down());
  CHECK(hipFree(of_hip) == hipSuccess);
}
