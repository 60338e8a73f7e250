// Indices that run from one variable into the next, and bugs within memory from device `malloc`.

__global__ void count_bins(const int* in, int* out, int mask) {
  __shared__ int below[64], bins[32], above[32];
  below[THREAD] = 1, bins[THREAD % 32] = 0, above[THREAD % 32] = 2;
  __syncthreads();
  atomicAdd(&bins[in[THREAD] & mask], 1);  // into_next_array: out-of-bounds
  __syncthreads();
  out[THREAD] = below[63 - THREAD] + bins[THREAD % 32] + above[THREAD % 32];
}
CASE(into_next_array) { count_bins<<<1, 64>>>(Ramp(64), Raw(64), bug ? 63 : 31); }

template <int size>
__global__ void differences(float* out, int reach) {
  __shared__ float weights[size][3], row[size];
  weights[THREAD][0] = weights[THREAD][1] = weights[THREAD][2] = row[THREAD] = THREAD;
  __syncthreads();
  out[THREAD] = weights[THREAD][THREAD % 3] * row[THREAD - reach];  // into_array_before: out-of-bounds
}
CASE(into_array_before) { differences<64><<<1, 64>>>(Raw<float>(64), bug ? 1 : 0); }

__global__ void set_one(int* out, int at) {
  __shared__ int large[48], small[16];
  large[THREAD] = small[THREAD] = 0;
  __syncthreads();
  if (THREAD == 0) large[at] = 1;  // one_thread_overruns: out-of-bounds
  __syncthreads();
  out[THREAD] = large[15 - THREAD] + small[15 - THREAD];
}
CASE(one_thread_overruns) { set_one<<<1, 16>>>(Raw(16), bug ? 48 : 47); }

__device__ __forceinline__ void clear(int* cells) { cells[THREAD] = 0; }  // through_pointer: out-of-bounds
__global__ void clear_first(int* out) {
  __shared__ int first[40], second[40];
  second[THREAD % 40] = 1;
  __syncthreads();
  clear(first);
  __syncthreads();
  out[THREAD] = first[39 - THREAD % 40] + second[39 - THREAD % 40];
}
CASE(through_pointer) { clear_first<<<1, bug ? 48 : 40>>>(Raw(48)); }

__device__ __noinline__ int fill_locals(int count, int at) {
  int keys[80], values[80];
  for (int i = 0; i < 80; i++) values[i] = i;
  for (int i = 0; i < count; i++) keys[i] = i * at;  // into_next_local: out-of-bounds
  return keys[at] + values[at];
}
__global__ void use_locals(int* out, int count, int at) { out[THREAD] = fill_locals(count, at); }
CASE(into_next_local) { use_locals<<<1, 1>>>(Raw(1), bug ? 81 : 80, 3); }

__device__ int totals[16], limits[16];
__global__ void fill_totals() {
  limits[THREAD % 16] = 1;
  totals[THREAD] = 2;  // into_next_variable: out-of-bounds
}
CASE(into_next_variable) { fill_totals<<<1, bug ? 20 : 16>>>(); }

// Unoptimised, `malloc` needs more than the default.
inline void deepen_stack() { OK(hipDeviceSetLimit(hipLimitStackSize, 8192)); }

__global__ void take_blocks(int** blocks, int count) {
  blocks[THREAD] = static_cast<int*>(malloc(40));  // heap_over: also, heap_after_free: also, heap_leak: leak
  for (int i = 0; i < count; i++) blocks[THREAD][i] = i;  // heap_over: out-of-bounds
}
__global__ void read_blocks(int** blocks, int* out) {
  out[THREAD] = blocks[THREAD][9] + 1;  // heap_after_free: use-after-free, heap_unwritten: uninitialised-read
}
__global__ void free_blocks(int** blocks) { free(blocks[THREAD]); }  // heap_after_free: also, heap_freed_twice: invalid-free

void use_heap(int written, const std::string& steps) {
  deepen_stack();
  Raw<int*> blocks(4);
  take_blocks<<<1, 4>>>(blocks, written);
  for (char step : steps) {
    if (step == 'f') free_blocks<<<1, 4>>>(blocks);
    if (step == 'r') read_blocks<<<1, 4>>>(blocks, Raw(4));
  }
}
CASE(heap_over) { use_heap(bug ? 11 : 10, "f"); }
CASE(heap_after_free) { use_heap(10, bug ? "fr" : "rf"); }
CASE(heap_unwritten) { use_heap(bug ? 9 : 10, "rf"); }
CASE(heap_freed_twice) { use_heap(10, bug ? "ff" : "f"); }
CASE(heap_leak) { use_heap(10, bug ? "" : "f"); }
