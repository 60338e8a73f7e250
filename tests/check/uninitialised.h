// Values that nothing has written.

__global__ void scale(const float* in, float* out) { out[INDEX] = 2 * in[INDEX]; }  // never_copied: uninitialised-read
CASE(never_copied) {
  Raw<float> in(128), out(128);
  if (!bug) OK(hipMemset(in, 0, 512));
  scale<<<2, 64>>>(in, out);
}

__global__ void add_one(const int* in, int* out) { out[THREAD] = in[THREAD] + 1; }  // last_missing: uninitialised-read
CASE(last_missing) {
  Raw in(64), out(64);
  OK(hipMemset(in, 0, bug ? 252 : 256));
  add_one<<<1, 64>>>(in, out);
}

__global__ void move_all(const int* in, int* out) { out[THREAD] = in[THREAD]; }  // plain_copy: uninitialised-read
CASE(plain_copy) {
  Raw in(256), out(256);
  OK(hipMemset(in, 0, bug ? 256 : 1024));
  move_all<<<1, 256>>>(in, out);
}

__global__ void negate(const int* in, int* out) { out[THREAD] = -in[THREAD]; }  // through_copy: uninitialised-read
CASE(through_copy) {
  Raw first(64), second(64), out(64);
  if (!bug) OK(hipMemset(first, 0, 256));
  OK(hipMemcpy(second, first, 256, hipMemcpyDeviceToDevice));
  negate<<<1, 64>>>(second, out);
}

__global__ void filter(const int* flags, int* out) {
  if (flags[THREAD] > 0) out[THREAD] = 1;  // branch_on_poison: uninitialised-read
}
CASE(branch_on_poison) {
  Raw flags(64), out(64);
  if (!bug) OK(hipMemset(flags, 0, 256));
  filter<<<1, 64>>>(flags, out);
}

__global__ void gather(const unsigned char* indices, const int* in, int* out) {
  const int at = indices[THREAD];  // index_from_poison: uninitialised-read
  out[THREAD] = in[at];
}
CASE(index_from_poison) {
  Raw<unsigned char> indices(64);
  OK(hipMemset(indices, 0, bug ? 63 : 64));
  gather<<<1, 64>>>(indices, Ramp(256), Raw(64));
}

__global__ void total(int* sum) { atomicAdd(sum, THREAD); }  // sum_not_cleared: uninitialised-read
CASE(sum_not_cleared) {
  Raw sum(1);
  if (!bug) OK(hipMemset(sum, 0, 4));
  total<<<2, 64>>>(sum);
}

__global__ void multiply(const int* __restrict__ factor, int* __restrict__ out) {
  out[THREAD] = *factor * THREAD;  // uniform_poison: uninitialised-read
}
CASE(uniform_poison) {
  Raw factor(1), out(64);
  if (!bug) OK(hipMemset(factor, 0, 4));
  multiply<<<1, 64>>>(factor, out);
}

KERNEL reverse(int* out) {
  __shared__ int tile[128];
  if (!bug || THREAD < 127) tile[THREAD] = THREAD;
  __syncthreads();
  out[THREAD] = tile[127 - THREAD];  // lds_gap: uninitialised-read
}
CASE(lds_gap) { reverse<bug><<<1, 128>>>(Raw(128)); }

KERNEL sum_part(const int* in, int* out, int n) {
  __shared__ int partial[128];
  if (THREAD < n) partial[THREAD] = in[THREAD];
  if (!bug && THREAD >= n) partial[THREAD] = 0;
  for (int half = 64; half; half /= 2) {
    __syncthreads();
    if (THREAD < half) partial[THREAD] += partial[THREAD + half];  // lds_tail: uninitialised-read
  }
  if (THREAD == 0) *out = partial[0];
}
CASE(lds_tail) { sum_part<bug><<<1, 128>>>(Ramp(100), Raw(1), 100); }

KERNEL count_in_lds(int* out) {
  __shared__ int bins[8];
  if (!bug && THREAD < 8) bins[THREAD] = 0;
  __syncthreads();
  atomicAdd(&bins[THREAD % 8], 1);  // lds_bins: uninitialised-read
  __syncthreads();
  if (THREAD < 8) out[THREAD] = bins[THREAD];
}
CASE(lds_bins) { count_in_lds<bug><<<1, 128>>>(Raw(8)); }

__global__ void sum_lanes(const int* in, int* out) {
  int sum = in[THREAD];  // through_shuffles: uninitialised-read
  for (int distance = 16; distance; distance /= 2) sum += __shfl_down(sum, distance, 32);
  if (THREAD == 0) *out = sum;
}
CASE(through_shuffles) {
  Raw in(32), out(1);
  OK(hipMemset(in, 0, bug ? 124 : 128));
  sum_lanes<<<1, 32>>>(in, out);
}
