// Barriers that only part of a block reaches.

KERNEL barrier_in_branch(int* out, int n) {
  if (THREAD < n) {
    out[THREAD] = 1;
    if (bug) __syncthreads();  // some_lanes: divergent-barrier, some_waves: divergent-barrier
  }
  if (!bug) __syncthreads();
}
CASE(some_lanes) { barrier_in_branch<bug><<<1, 32>>>(Raw(32), 10); }
CASE(some_waves) { barrier_in_branch<bug><<<1, 128>>>(Raw(128), 64); }

KERNEL leave_early(int* out, int n) {
  __shared__ int tile[128];
  if (bug && THREAD >= n) return;
  tile[THREAD] = THREAD;
  __syncthreads();  // early_return: divergent-barrier
  if (THREAD < n) out[THREAD] = tile[n - 1 - THREAD];
}
CASE(early_return) { leave_early<bug><<<1, 128>>>(Raw(100), 100); }

KERNEL stride_loop(int* out, int n) {
  for (int at = THREAD; at < (bug ? n : 256); at += 128) {
    if (at < n) out[at] = at;
    __syncthreads();  // uneven_loop: divergent-barrier
  }
}
CASE(uneven_loop) { stride_loop<bug><<<1, 128>>>(Raw(192), 192); }

KERNEL each_its_own(int* out, float* other) {
  if (THREAD < 64) {
    out[THREAD] = 1;
    if (bug) __syncthreads();  // two_barriers: divergent-barrier
    out[THREAD + 64] = 2;
  } else {
    atomicAdd(other, 1.0f);
    if (bug) __syncthreads();  // two_barriers: either
    atomicAdd(out + 128, 1);
  }
  if (!bug) __syncthreads();
}
CASE(two_barriers) { each_its_own<bug><<<1, 128>>>(Zeros(129), Zeros<float>(1)); }
