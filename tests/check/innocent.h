// Correct programs that a simpler checker would object to.
#include <hip/hip_cooperative_groups.h>

struct alignas(16) Triple {
  int a, b, c;
};
__global__ void sum_triple(const Triple* __restrict__ in, const char* __restrict__ bytes, int* __restrict__ out) {
  const char last = static_cast<const char*>(__builtin_assume_aligned(bytes, 4))[4];
  out[THREAD] = in->a + in->b + in->c + last;
}
INNOCENT(widened_scalar_loads) { sum_triple<<<1, 64>>>((Triple*)Ramp(3).data, Ramp<char>(5), Raw(64)); }

__global__ void reduce_in_lock_step(int* out) {
  __shared__ volatile int sums[128];
  sums[THREAD] = THREAD;
  __syncthreads();
  if (THREAD < 64) sums[THREAD] += sums[THREAD + 64];
  __syncthreads();
  if (THREAD >= 32) return;
  for (int half = 32; half; half /= 2) sums[THREAD] += sums[THREAD + half];
  if (THREAD == 0) *out = sums[0];
}
INNOCENT(lock_step) {
  Raw out(1);
  reduce_in_lock_step<<<1, 128>>>(out);
  EXPECT(out.at(0) == 127 * 64);
}

struct Padded {
  char tag;
  double value;
  short count;
};
__global__ void make_padded(Padded* out) { out[THREAD].tag = 1, out[THREAD].value = 2, out[THREAD].count = 3; }
__global__ void reverse_padded(const Padded* in, Padded* out) {
  __shared__ Padded tile[128];
  tile[THREAD] = in[THREAD];
  __syncthreads();
  out[THREAD] = tile[127 - THREAD];
}
__global__ void copy_words(const int* in, int* out) { out[INDEX] = in[INDEX]; }
__global__ void use_padded(const Padded* in, double* out) {
  out[THREAD] = in[THREAD].tag + in[THREAD].value + in[THREAD].count;
}
INNOCENT(padding) {
  Raw<Padded> first(128), second(128), third(128);
  Raw<double> out(128);
  make_padded<<<1, 128>>>(first);
  reverse_padded<<<1, 128>>>(first, second);
  copy_words<<<sizeof(Padded) / 4, 128>>>((int*)second.data, (int*)third.data);
  use_padded<<<1, 128>>>(third, out);
  EXPECT(out.at(5) == 6);
}

__global__ void drop_poison(const int* in, int* out, int n) {
  __shared__ int tile[128];
  tile[THREAD] = in[THREAD];
  __syncthreads();
  const int other = 127 - THREAD, value = *(volatile int*)&tile[other];
  out[THREAD] = other < n && value * 3 > 10 ? value : -1;
}
INNOCENT(unused_poison) {
  Raw in(128), out(128);
  OK(hipMemset(in, 1, 200));
  drop_poison<<<1, 128>>>(in, out, 50);
}

__global__ void all_say_so(int* found, int* out) {
  __shared__ int size;
  size = blockDim.x;
  *found = 1;
  out[INDEX] = *(volatile int*)&size;
}
INNOCENT(equal_stores) { all_say_so<<<4, 256>>>(Raw(1), Raw(1024)); }

__global__ void own_bytes(char* out) {
  if (THREAD == 0) out[blockIdx.x] = blockIdx.x;
}
INNOCENT(bytes_of_one_word) { own_bytes<<<8, 64>>>(Raw<char>(8)); }

__global__ void many_atomics(float* sum, double* most, unsigned* bits, int* next, int* queue) {
  atomicAdd(sum, 1.0f);
  atomicOr(bits, 1u << THREAD % 32);
  queue[atomicAdd(next, 1)] = INDEX;
  auto* word = reinterpret_cast<unsigned long long*>(most);
  for (unsigned long long seen = *word, expected; __longlong_as_double(seen) < INDEX;)
    expected = seen, seen = atomicCAS(word, expected, __double_as_longlong(INDEX));
}
INNOCENT(atomics) {
  many_atomics<<<8, 128>>>(Zeros<float>(1), Zeros<double>(1), Zeros<unsigned>(1), Zeros(1), Raw(1024));
}

__global__ void chain(int* values, int* turn) {
  if (THREAD == 0)
    while (__hip_atomic_load(turn, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT) != blockIdx.x) {}
  __syncthreads();
  values[INDEX] = blockIdx.x ? values[127 - THREAD] + values[INDEX - 128] : THREAD;
  __syncthreads();
  if (THREAD == 0) __hip_atomic_store(turn, blockIdx.x + 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}
INNOCENT(release_and_acquire) { chain<<<20, 128>>>(Raw(20 * 128), Zeros(1)); }

__global__ void sum_in_last_block(int* partial, unsigned* arrived, int* out) {
  __shared__ bool is_last;
  partial[INDEX] = INDEX;
  __threadfence();
  __syncthreads();
  if (THREAD == 0) is_last = atomicAdd(arrived, 1) == gridDim.x - 1;
  __syncthreads();
  if (!is_last) return;
  __threadfence();
  int sum = 0;
  for (int block = 0; block < gridDim.x; block++) sum += partial[block * 128 + 127 - THREAD];
  out[THREAD] = sum;
  if (THREAD == 0) *arrived = 0;
}
INNOCENT(last_block) { sum_in_last_block<<<32, 128>>>(Raw(32 * 128), Zeros<unsigned>(1), Raw(128)); }

__global__ void hand_over_in_lds(int* out) {
  __shared__ int message, flag;
  if (THREAD == 0) flag = 0;
  __syncthreads();
  if (THREAD == 64) {
    message = 42;
    __hip_atomic_store(&flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
  }
  if (THREAD == 0) {
    while (!__hip_atomic_load(&flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP)) __builtin_amdgcn_s_sleep(1);
    *out = message;
  }
}
INNOCENT(flag_in_lds) { hand_over_in_lds<<<1, 128>>>(Raw(1)); }

__global__ void take_turns(int* lock, int* count) {
  if (THREAD % 64) return;
  while (atomicCAS(lock, 0, 1)) {}
  __threadfence();
  *count += 1;
  __hip_atomic_store(lock, 0, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}
INNOCENT(lock_with_store) {
  Zeros lock(1), count(1);
  take_turns<<<16, 128>>>(lock, count);
  EXPECT(count.at(0) == 32);
}

// The float addition stands right before the lock's compare-and-swap, but is none of its operands.
__global__ void add_under_lock(int* lock, float* sum, const float* terms) {
  if (THREAD % 64) return;
  float term = terms[INDEX] + 0.5f;
  asm volatile("" : "+v"(term));
  while (atomicCAS(lock, 0, 1)) {}
  __threadfence();
  *sum += term;
  __threadfence();
  atomicExch(lock, 0);
}
INNOCENT(lock_after_float_sum) {
  Zeros lock(1);
  Zeros<float> sum(1), terms(16 * 128);
  add_under_lock<<<16, 128>>>(lock, sum, terms);
  EXPECT(sum.at(0) == 16);
}

// The loop that waits is long, and its load is an ordinary instruction on some targets.
__global__ void work_while_waiting(unsigned* out) {
  __shared__ int message, flag;
  if (THREAD == 0) flag = 0;
  __syncthreads();
  if (THREAD == 64) {
    message = 42;
    __hip_atomic_store(&flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
  }
  if (THREAD != 0) return;
  unsigned hash = blockIdx.x;
  while (!__hip_atomic_load(&flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP)) {
#pragma unroll
    for (int round = 0; round < 32; round++) hash = (hash ^ hash >> 7) * 0x9e3779b1 + round;
  }
  out[0] = message, out[1] = hash;
}
INNOCENT(long_wait) { work_while_waiting<<<1, 128>>>(Raw<unsigned>(2)); }

__global__ void rotate_grid(int* data) {
  for (int round = 0; round < 3; round++) {
    const int next = data[(INDEX + 128) % 512];
    cooperative_groups::this_grid().sync();
    data[INDEX] = next + 1;
    cooperative_groups::this_grid().sync();
  }
}
INNOCENT(grid_barrier) {
  Ramp data(512);
  void* arguments[] = {&data.data};
  OK(hipLaunchCooperativeKernel((void*)rotate_grid, 4, 128, arguments, 0, nullptr));
}

__global__ void use_services(int* out) {
  int* own = static_cast<int*>(malloc(16));
  own[1] = THREAD;
  out[INDEX] = *(volatile int*)&own[1];
  free(own);
  if (THREAD == 0) printf("block %d\n", int(blockIdx.x));
}
INNOCENT(malloc_and_printf) {
  OK(hipDeviceSetLimit(hipLimitStackSize, 8192));  // Unoptimised, `malloc` needs more than the default.
  use_services<<<4, 128>>>(Raw(512));
}

__global__ void add_to(int* data) { data[THREAD] += 1; }
INNOCENT(host_visible_memory) {
  int *managed, *pinned;
  OK(hipMallocManaged(&managed, 256));
  OK(hipHostMalloc(&pinned, 256));
  for (int* data : {managed, pinned}) {
    std::fill_n(data, 64, 1);
    add_to<<<1, 64>>>(data);
    OK(hipDeviceSynchronize());
    EXPECT(data[63] == 2);
  }
  OK(hipFree(managed));
  OK(hipHostFree(pinned));
}

INNOCENT(halves_in_two_streams) {
  Zeros data(128);
  Stream first, second;
  add_to<<<1, 64, 0, first>>>(data);
  add_to<<<1, 64, 0, second>>>(data + 64);
  add_to<<<1, 128>>>(data);
}

INNOCENT(wait_for_value) {
  Zeros data(64), flag(1);
  Stream first, second;
  OK(hipStreamWaitValue32(second, flag, 1, hipStreamWaitValueEq));
  add_to<<<1, 64, 0, second>>>(data);
  add_to<<<1, 64, 0, first>>>(data);
  OK(hipStreamWriteValue32(first, flag, 1, 0));
}

// It is made before the first HIP call, and so ends after the runtime's own exit handler.
struct FreedAtExit {
  int* data = nullptr;
  ~FreedAtExit() {
    if (data) (void)hipFree(data);
  }
} freed_at_exit;
INNOCENT(static_destructor) { OK(hipMalloc(&freed_at_exit.data, 4)); }

__global__ void write_halos(int* out) { out[blockIdx.x * 48 + THREAD] = blockIdx.x * 48 + THREAD; }
INNOCENT(equal_stores_in_rows) { write_halos<<<64, 64>>>(Raw(64 * 48 + 16)); }

__global__ void swap_buffers(int* out, int rounds) {
  __shared__ int front[64], back[64], odd[64], even[64];
  int *from = front, *to = back;
  front[THREAD] = back[THREAD] = odd[THREAD] = even[THREAD] = THREAD;
  for (int round = 0; round < rounds; round++) {
    __syncthreads();
    to[THREAD] = from[63 - THREAD] + (THREAD & 1 ? odd : even)[THREAD];
    int* old = from;
    from = to, to = old;
  }
  __syncthreads();
  out[THREAD] = from[THREAD] + (THREAD < 32 ? odd[THREAD + 32] : even[THREAD - 32]);
}
INNOCENT(chosen_arrays) { swap_buffers<<<1, 64>>>(Raw(64), 3); }

__device__ int first_of(const int* rows, int at) { return rows[at]; }
__global__ void copy_between_arrays(float4* out, int at) {
  __shared__ float4 left[32], right[32];
  __shared__ int rows[32], columns[40];
  __shared__ int* pointers[2];
  float4 own[4], other[4];
  right[THREAD] = make_float4(THREAD, 0, 0, 0), rows[THREAD] = columns[THREAD] = 1;
  pointers[0] = rows, pointers[1] = columns;
  for (int i = 0; i < 4; i++) other[i] = right[THREAD];
  __syncthreads();
  left[THREAD] = right[31 - THREAD];
  own[at] = other[at];
  const float4 copy = left[THREAD];
  out[THREAD] = copy + own[at] * float(pointers[THREAD % 2][THREAD] + first_of(columns, THREAD));
}
INNOCENT(arrays_of_structures) { copy_between_arrays<<<1, 32>>>(Raw<float4>(32), 2); }

__global__ void merge_branches(int* out, int side) {
  __shared__ int near[64], far[96];
  near[THREAD] = far[THREAD] = THREAD;
  __syncthreads();
  int value;
  if (THREAD % 3)
    value = near[63 - THREAD];
  else
    value = far[THREAD / 2];
  __syncthreads();
  if (side)
    near[THREAD] = value;
  else
    far[THREAD] = value;
  __syncthreads();
  out[THREAD] = near[63 - THREAD] + far[63 - THREAD];
}
INNOCENT(merged_branches) {
  for (int side : {0, 1, 0}) merge_branches<<<1, 64>>>(Raw(64), side);
}

// The odd lanes store nowhere, as those do that Triton masks.
__global__ void mask_by_address(int* out) {
#ifdef __gfx1250__
  __shared__ int tile[64];
  const int address = THREAD % 2 ? 0x7fffffff : int(uintptr_t(tile + THREAD));
  asm volatile("ds_store_b32 %0, %0" ::"v"(address) : "memory");
  out[THREAD] = tile[THREAD & ~1];
#endif
}
INNOCENT(masked_by_address) { mask_by_address<<<1, 64>>>(Raw(64)); }
