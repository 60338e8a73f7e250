// Work-items that combine their results. Blocks have 256.

kernel void reduce_lds(global const float* restrict in, global float* restrict sums) {
  local float partial[256];
  Index lane = get_local_id(0);
  partial[lane] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = 128; step > 0; step /= 2) {
    if (lane < step) partial[lane] += partial[lane + step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (lane == 0) sums[get_group_id(0)] = partial[0];
}

#ifdef __HIP__
kernel void reduce_shuffle(const float* restrict in, float* restrict sums) {
  local float partial[8];
  float sum = in[get_global_id(0)];
  for (int step = warpSize / 2; step > 0; step /= 2) sum += __shfl_down(sum, step);
  if (threadIdx.x % warpSize == 0) partial[threadIdx.x / warpSize] = sum;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int wave = 1; wave < 256 / warpSize; wave++) sum += partial[wave];
  sums[blockIdx.x] = sum;
}
#endif

// Each work-item counts 16 values.
kernel void histogram(global const uint* restrict values, global uint* restrict counts) {
  local uint bins[256];
  Index lane = get_local_id(0);
  bins[lane] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < 16; i++) atomic_add(&bins[values[(get_group_id(0) * 16 + i) * 256 + lane] & 255], 1u);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&counts[lane], bins[lane]);
}

kernel void global_atomics(global const uint* restrict keys, global uint* restrict totals) {
  uint key = keys[get_global_id(0)];
  atomic_add(&totals[key & 0xffff], key >> 24);
}

kernel void scan(global const uint* restrict in, global uint* restrict out) {
  local uint sums[256];
  Index lane = get_local_id(0);
  uint sum = in[get_global_id(0)];
  for (int step = 1; step < 256; step *= 2) {
    sums[lane] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane >= step) sum += sums[lane - step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[get_global_id(0)] = sum;
}

kernel void bitonic_sort(global const int* restrict in, global int* restrict out) {
  local int keys[256];
  Index lane = get_local_id(0);
  int key = in[get_global_id(0)];
  for (int run = 2; run <= 256; run *= 2)
    for (int step = run / 2; step > 0; step /= 2) {
      keys[lane] = key;
      barrier(CLK_LOCAL_MEM_FENCE);
      int other = keys[lane ^ step];
      key = ((lane & run) == 0) == ((lane & step) == 0) ? min(key, other) : max(key, other);
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  out[get_global_id(0)] = key;
}
