// What the programs of this folder share.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define EXPECT(condition) \
  ((condition) ? void() : (std::printf("%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), std::exit(1)))
#define OK(call) EXPECT((call) == hipSuccess)

// Zeroes that both sides can reach.
template <class T>
T* shared(size_t count) {
  T* memory;
  OK(hipHostMalloc(&memory, count * sizeof(T)));
  return static_cast<T*>(std::memset(static_cast<void*>(memory), 0, count * sizeof(T)));
}

__device__ inline unsigned flat_thread() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
