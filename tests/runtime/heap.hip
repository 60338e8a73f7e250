// The heap's limit is what the heap takes from the GPU's memory at its first use, and it grows beyond that.
#include "check.h"

__global__ void allocate(size_t bytes, int* succeeded) { *succeeded = malloc(bytes) != nullptr; }

size_t free_bytes() {
  size_t free, total;
  OK(hipMemGetInfo(&free, &total));
  return free;
}

bool can_allocate(size_t bytes) {
  static int* succeeded = pinned();
  allocate<<<1, 1>>>(bytes, succeeded);
  return fetch(succeeded, 1)[0];
}

int main() {
  const size_t all = free_bytes(), mebibyte = 1 << 20;
  INVALID(hipDeviceSetLimit(hipLimitMallocHeapSize, all));
  OK(hipDeviceSetLimit(hipLimitMallocHeapSize, 99 * mebibyte));
  CHECK(free_bytes() == all);
  CHECK(can_allocate(16) && free_bytes() == all - 100 * mebibyte);
  CHECK(GET(size_t, hipDeviceGetLimit, hipLimitMallocHeapSize) == 100 * mebibyte);
  CHECK(can_allocate(200 * mebibyte));
  // Only small blocks come from the initial part.
  GET(void*, hipMalloc, free_bytes());
  CHECK(can_allocate(1000) && !can_allocate(mebibyte));
}
