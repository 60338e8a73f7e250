// Usage: gfx1250 CODE_OBJECT. What only gfx1250 has, in whole kernels. The code object is from named_barriers.ll.
#include "../../crates/abi/other_releases.h"
#include "check.h"

extern "C" __attribute__((weak)) hipError_t hipOccupancyMaxActiveClusters(int*, void*, hipLaunchConfig_t*);
extern "C" __attribute__((weak)) hipError_t hipOccupancyMaxPotentialClusterSize(int*, void*, hipLaunchConfig_t*);

#define GLOBAL(type, pointer) ((__attribute__((address_space(1))) type*)(pointer))
#define SHARED(type, pointer) ((__attribute__((address_space(3))) type*)(pointer))
using Words4 = int __attribute__((ext_vector_type(4)));
using Words8 = int __attribute__((ext_vector_type(8)));

Ints ramp(int count) {
  Ints values(count);
  for (int i = 0; i < count; i++) values[i] = i;
  return values;
}

// All the values are live around the loop, so that they fill three banks of registers.
constexpr int KEPT = 600;
__host__ __device__ unsigned mix(unsigned seed, int rounds) {
  unsigned values[KEPT], sum = 0;
#pragma unroll
  for (int i = 0; i < KEPT; i++) values[i] = seed * (i + 1);
#pragma nounroll
  for (int round = 0; round < rounds; round++) {
#pragma unroll
    for (int i = 0; i < KEPT; i++) values[i] ^= values[(i + 257) % KEPT] + round;
  }
#pragma unroll
  for (int i = 0; i < KEPT; i++) sum = sum * 3 + values[i];
  return sum;
}

__global__ __launch_bounds__(32) void keep_many(int* out, int rounds) { out[threadIdx.x] = mix(threadIdx.x, rounds); }

void banks() {
  CHECK(GET(hipFuncAttributes, hipFuncGetAttributes, (void*)keep_many).numRegs > 512);
  int* out = on_device(Ints(32));
  keep_many<<<1, 32>>>(out, 3);
  const Ints found = fetch(out, 32);
  for (int thread = 0; thread < 32; thread++) CHECK(found[thread] == int(mix(thread, 3)));
}

__device__ void meet_cluster() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "cluster");
  __builtin_amdgcn_s_cluster_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "cluster");
}

// Each block passes its number around its cluster, one step in each of three rounds.
__device__ void pass_around(int* slots, int* out) {
  const int size = __builtin_amdgcn_cluster_workgroup_max_flat_id() + 1;
  const int rank = __builtin_amdgcn_cluster_workgroup_flat_id(), block = blockIdx.y * gridDim.x + blockIdx.x;
  const int columns = gridDim.x / (__builtin_amdgcn_cluster_workgroup_max_id_x() + 1);
  slots += (__builtin_amdgcn_cluster_id_y() * columns + __builtin_amdgcn_cluster_id_x()) * size * 64;
  int value = block;
  for (int round = 0; round < 3; round++) {
    slots[rank * 64 + threadIdx.x] = value;
    meet_cluster();
    value = slots[(rank + 1) % size * 64 + 63 - threadIdx.x];
    meet_cluster();
  }
  out[block * 64 + threadIdx.x] = value;
}

__global__ void in_any_cluster(int* slots, int* out) { pass_around(slots, out); }
__global__ __attribute__((cluster_dims(2, 2, 1))) void in_squares(int* slots, int* out) { pass_around(slots, out); }

void clusters() {
  constexpr int WIDTH = 12, HEIGHT = 4, COUNT = WIDTH * HEIGHT * 64;
  int *slots = on_device(Ints(COUNT)), *out = on_device(Ints(COUNT));
  const auto check = [&](int width, int height) {
    const Ints found = fetch(out, COUNT);
    for (int i = 0; i < COUNT; i++) {
      const int x = i / 64 % WIDTH, y = i / 64 / WIDTH, from = (y % height * width + x % width + 3) % (width * height);
      CHECK(found[i] == (y - y % height + from / width) * WIDTH + x - x % width + from % width);
    }
  };
  CHECK(GET(hipDeviceProp_t, hipGetDeviceProperties, 0).clusterLaunch == 1);
  in_squares<<<dim3(WIDTH, HEIGHT), 64>>>(slots, out);
  check(2, 2);
  in_any_cluster<<<dim3(WIDTH, HEIGHT), 64>>>(slots, out);
  check(1, 1);

  hipLaunchAttribute attribute{hipLaunchAttributeID(hipLaunchAttributeClusterDimension)};
  dim3& cluster = *new (&attribute.val) dim3;
  hipLaunchConfig_t config{dim3(WIDTH, HEIGHT), 64, 0, nullptr, &attribute, 1};
  void* arguments[] = {&slots, &out};
  for (const dim3 shape : {dim3(6, 1), dim3(4, 4)}) {
    cluster = shape;
    OK(hipLaunchKernelExC(&config, (void*)in_any_cluster, arguments));
    check(shape.x, shape.y);
  }
  int resident = GET(int, hipOccupancyMaxActiveBlocksPerMultiprocessor, in_any_cluster, 64, 0);
  resident *= GET(int, hipDeviceGetAttribute, hipDeviceAttributeMultiprocessorCount, 0);
  CHECK(GET(int, hipOccupancyMaxActiveClusters, (void*)in_any_cluster, &config) == resident / 16);
  CHECK(GET(int, hipOccupancyMaxPotentialClusterSize, (void*)in_any_cluster, &config) == 16);
  CHECK(GET(int, hipOccupancyMaxPotentialClusterSize, (void*)in_squares, &config) == 4);

  const auto refused = hipError_t(hipErrorInvalidClusterSize);
  FAILS(refused, hipLaunchKernelExC(&config, (void*)in_squares, arguments));
  for (const dim3 shape : {dim3(5, 1), dim3(6, 4), dim3(0, 1)}) {
    cluster = shape;
    FAILS(refused, hipLaunchKernelExC(&config, (void*)in_any_cluster, arguments));
  }
}

// The first wave fetches a tile of 8 rows by 16 columns, and the others wait at a barrier in LDS until it is there.
// The tile goes back in reverse order.
__global__ void reverse_tile(const int* in, int* out) {
  __shared__ int tile[128];
  __shared__ uint64_t barrier;
  if (threadIdx.x == 0) barrier = 0;
  __syncthreads();
  if (__builtin_amdgcn_readfirstlane(threadIdx.x) == 0) {
    const uint64_t start = uintptr_t(in + 5);
    const Words4 places = {1, int(uintptr_t(SHARED(int, tile))), int(start), int(start >> 32 | 2u << 30)};
    const int arrival = uintptr_t(SHARED(uint64_t, &barrier)) >> 3;
    const Words8 shape = {2 << 16 | 1 << 18, arrival | 16 << 16, 8 << 16, 16 << 16, 8, 32, 0, 0};
    __builtin_amdgcn_tensor_load_to_lds_d2(places, shape, 0);
  }
  while (__hip_atomic_load(&barrier, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP) == 0) __builtin_amdgcn_s_sleep(1);
  const int* mirrored = tile + 127 - threadIdx.x;
  __builtin_amdgcn_global_store_async_from_lds_b32(GLOBAL(int, out + threadIdx.x), SHARED(int, mirrored), 0, 0);
  __builtin_amdgcn_s_wait_asynccnt(0);
}

void transfers() {
  int* out = on_device(Ints(128));
  reverse_tile<<<1, 128>>>(on_device(ramp(256)), out);
  const Ints found = fetch(out, 128);
  for (int i = 0; i < 128; i++) CHECK(found[127 - i] == i / 16 * 32 + i % 16 + 5);
}

void named_barriers(const char* path) {
  const auto module = GET(hipModule_t, hipModuleLoad, path);
  const auto kernel = GET(hipFunction_t, hipModuleGetFunction, module, "swap_in_pairs");
  int* out = on_device(Ints(3 * 128));
  void* arguments[] = {&out};
  OK(hipModuleLaunchKernel(kernel, 3, 1, 1, 128, 1, 1, 0, nullptr, arguments, nullptr));
  const Ints found = fetch(out, 3 * 128);
  for (int i = 0; i < 3 * 128; i++) CHECK(found[i] == (i % 128 < 64 ? 2 : 3) * (i % 128 + (i % 128 ^ 32)));
}

int main(int, char** arguments) {
  banks();
  clusters();
  transfers();
  named_barriers(arguments[1]);
  OK(hipDeviceReset());
}
