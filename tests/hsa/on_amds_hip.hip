// What needs more of HSA than packets when AMD's HIP library is the client: hostcalls, the heap, events, textures and advice.
#include <dlfcn.h>

#include "../runtime/check.h"

__global__ void work(int* out, hipTextureObject_t texture) {
  int* volatile own = (int*)malloc(sizeof(int));
  *own = tex1Dfetch<int>(texture, threadIdx.x);
  out[threadIdx.x] = *own * 2;
  free(own);
  if (threadIdx.x == 2) printf("thread %d\n", 2);
}

__global__ void delay(long long ticks) {
  for (const long long start = wall_clock64(); wall_clock64() - start < ticks;) __builtin_amdgcn_s_sleep(1);
}

int main() {
  int *in = on_device(Ints{1, 2, 3}), *out = on_device(Ints(3));
  hipResourceDesc resource{hipResourceTypeLinear};
  resource.res.linear = {in, hipCreateChannelDesc<int>(), 12};
  hipTextureDesc how{};
  auto texture = GET(hipTextureObject_t, hipCreateTextureObject, &resource, &how, nullptr);
  auto stream = GET(hipStream_t, hipStreamCreate);
  auto start = GET(hipEvent_t, hipEventCreate), end = GET(hipEvent_t, hipEventCreate);
  OK(hipEventRecord(start, stream));
  work<<<1, 3, 0, stream>>>(out, texture);
  delay<<<1, 1, 0, stream>>>(200 * GET(int, hipDeviceGetAttribute, hipDeviceAttributeWallClockRate, 0));
  OK(hipEventRecord(end, stream));
  OK(hipEventSynchronize(end));
  CHECK(GET(float, hipEventElapsedTime, start, end) >= 199 && fetch(out, 3) == Ints({2, 4, 6}));
  int *managed = GET(int*, hipMallocManaged, 4), accessors[2];
  OK(hipMemAdvise(managed, 4, hipMemAdviseSetAccessedBy, 0));
  OK(hipMemRangeGetAttribute(accessors, sizeof accessors, hipMemRangeAttributeAccessedBy, managed, 4));
  CHECK(accessors[0] == 0 && accessors[1] == hipInvalidDeviceId);
  INVALID(hipMemRangeGetAttribute(accessors, 4, hipMemRangeAttributeReadMostly, pinned(), 4));
  CHECK(GET(int, hipMemRangeGetAttribute, 4, hipMemRangeAttributeCoherencyMode, out, 4) == hipMemRangeCoherencyModeCoarseGrain);
  Dl_info library;
  CHECK(dladdr(dlsym(RTLD_NEXT, "hipInit"), &library));
  puts(library.dli_fname);
}
