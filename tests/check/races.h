// Races within a launch.

KERNEL mirror(int* out) {
  __shared__ int tile[256];
  tile[THREAD] = 0;
  __syncthreads();
  tile[THREAD] = THREAD;  // read_too_soon: either
  if (!bug) __syncthreads();
  out[THREAD] = tile[255 - THREAD];  // read_too_soon: lds-race
}
CASE(read_too_soon) { mirror<bug><<<1, 256>>>(Raw(256)); }

KERNEL tiles(int* out, int rounds) {
  __shared__ int tile[128];
  int sum = 0;
  for (int round = 0; round < rounds; round++) {
    tile[THREAD] = 1;  // write_too_soon: lds-race
    __syncthreads();
    sum += tile[127 - THREAD];  // write_too_soon: either
    if (!bug) __syncthreads();
  }
  out[THREAD] = sum;
}
CASE(write_too_soon) { tiles<bug><<<1, 128>>>(Raw(128), 4); }

KERNEL scan(int* out) {
  __shared__ int sums[256];
  sums[THREAD] = THREAD;
  for (int distance = 1; distance < 256; distance *= 2) {
    __syncthreads();
    const int left = THREAD >= distance ? sums[THREAD - distance] : 0;  // scan_in_place: lds-race
    if (!bug) __syncthreads();
    sums[THREAD] += left;  // scan_in_place: either
  }
  out[THREAD] = sums[THREAD];
}
CASE(scan_in_place) { scan<bug><<<1, 256>>>(Raw(256)); }

// Lock step holds within a wave, and this takes a wave to be twice as wide as it is.
KERNEL finish_in_lock_step(int* out) {
  __shared__ volatile int sums[256];
  const int at = THREAD, lanes = warpSize;
  sums[at] = at;
  __syncthreads();
  if (at < 2 * lanes) sums[at] += sums[at + 2 * lanes];  // narrower_wave: lds-race
  if (!bug) __syncthreads();
  if (at < lanes) out[at] = sums[at] + sums[at + lanes];  // narrower_wave: either
}
CASE(narrower_wave) { finish_in_lock_step<bug><<<1, 256>>>(Raw(64)); }

KERNEL elect(int* out) {
  __shared__ int winner;
  if (!bug ? THREAD == 0 : THREAD % 64 == 0) winner = THREAD;  // two_writers: lds-race
  __syncthreads();
  out[THREAD] = winner;
}
CASE(two_writers) { elect<bug><<<1, 128>>>(Raw(128)); }

KERNEL collide(int* out) {
  __shared__ int slots[32];
  slots[bug ? THREAD / 2 : THREAD] = THREAD;  // two_lanes: lds-race
  __syncthreads();
  out[THREAD] = slots[THREAD / 2];
}
CASE(two_lanes) { collide<bug><<<1, 32>>>(Raw(32)); }

KERNEL neighbouring_bytes(char* out) {
  __shared__ char bytes[130];
  if (THREAD % 64 == 0) bytes[THREAD / 64 * (bug ? 0 : 1)] = THREAD;  // same_byte: lds-race
  __syncthreads();
  out[THREAD] = bytes[out[THREAD]];
}
CASE(same_byte) { neighbouring_bytes<bug><<<1, 128>>>(Zeros<char>(128)); }

KERNEL tally(int* out) {
  __shared__ int count;
  if (THREAD == 0) count = 0;
  __syncthreads();
  atomicAdd(&count, 1);  // count_read_early: either
  if (!bug) __syncthreads();
  out[THREAD] = count;  // count_read_early: lds-race
}
CASE(count_read_early) { tally<bug><<<1, 128>>>(Raw(128)); }

KERNEL count_up(int* count) {
  if (THREAD != 0) return;
  if (bug) *count += 1;  // plain_increment: global-race
  if (!bug) atomicAdd(count, 1);
}
CASE(plain_increment) { count_up<bug><<<8, 64>>>(Zeros(1)); }

KERNEL last_word(int* out) {
  if (THREAD == 0) out[bug ? 0 : blockIdx.x] = blockIdx.x;  // blocks_overwrite: global-race
}
CASE(blocks_overwrite) { last_word<bug><<<4, 64>>>(Raw(4)); }

struct __attribute__((packed)) Unaligned {
  long value;
};
// The two have one byte in common, which begins a page of the shadow.
KERNEL write_unaligned(char* out) {
  auto* own = reinterpret_cast<Unaligned*>(out + 1017 + blockIdx.x * (bug ? 7 : 8));
  own->value = ~0ul / 255 * blockIdx.x;  // one_byte_shared: global-race
}
CASE(one_byte_shared) { write_unaligned<bug><<<2, 1>>>(Raw<char>(2048)); }

__global__ void smooth(const int* in, int* out) {
  out[INDEX + 1] = in[INDEX] + in[INDEX + 2];  // stencil_in_place: global-race
}
CASE(stencil_in_place) {
  Ramp in(258), out(258);
  smooth<<<4, 64>>>(in, bug ? in : out);
}

KERNEL exchange(int* board, int* out) {
  board[THREAD] = THREAD;  // waves_through_global: either
  if (!bug) __syncthreads();
  out[THREAD] = board[127 - THREAD];  // waves_through_global: global-race
}
CASE(waves_through_global) { exchange<bug><<<1, 128>>>(Zeros(128), Raw(128)); }

template <bool bug, class T>
__global__ void clear_and_sum(T* sum) {
  if (bug && INDEX == 0) *sum = 0;  // cleared_in_kernel: either, cleared_float: either
  atomicAdd(sum, T(THREAD));        // cleared_in_kernel: global-race, cleared_float: global-race
}
CASE(cleared_in_kernel) { clear_and_sum<bug, int><<<4, 64>>>(Zeros(1)); }
CASE(cleared_float) { clear_and_sum<bug, float><<<4, 64>>>(Zeros<float>(1)); }

KERNEL clear_and_sum_doubles(double* sum) {
  if (bug && INDEX == 0) *sum = 0;  // cleared_double: either
  atomicAdd(sum, double(THREAD));   // cleared_double: global-race
}
CASE(cleared_double) { clear_and_sum_doubles<bug><<<4, 64>>>(Zeros<double>(1)); }

KERNEL last_block_sums(int* partial, unsigned* arrived, int* out) {
  if (THREAD != 0) return;
  partial[blockIdx.x] = blockIdx.x;  // missing_fence: either
  if (!bug) __threadfence();
  if (atomicInc(arrived, gridDim.x) != gridDim.x - 1) return;
  if (!bug) __threadfence();
  int sum = 0;
  for (int block = 0; block < gridDim.x; block++) sum += partial[block];  // missing_fence: global-race
  *out = sum;
}
CASE(missing_fence) { last_block_sums<bug><<<16, 64>>>(Zeros(16), Zeros<unsigned>(1), Raw(1)); }

KERNEL pass_message(int* message, volatile int* flag, int* out) {
  if (blockIdx.x == 0) {
    if (bug) *flag = 1;
    __threadfence();
    *message = 42;  // flag_before_data: either
    __threadfence();
    if (!bug) *flag = 1;
  } else {
    while (!*flag) {}
    __threadfence();
    *out = *message;  // flag_before_data: global-race
  }
}
CASE(flag_before_data) { pass_message<bug><<<2, 1>>>(Zeros(1), Zeros(1), Raw(1)); }

KERNEL locked_increment(int* lock, int* count) {
  while (atomicCAS(lock, 0, 1)) {}
  __threadfence();
  if (bug) atomicExch(lock, 0);
  if (bug) __threadfence();
  *count += 1;  // unlocked_early: global-race
  __threadfence();
  if (!bug) atomicExch(lock, 0);
}
CASE(unlocked_early) { locked_increment<bug><<<8, 1>>>(Zeros(1), Zeros(1)); }

// The loop repeats a load at one address, but it does not wait: no branch depends on the value.
KERNEL sample_repeatedly(int* out, int rounds) {
  __shared__ volatile int values[128];
  values[THREAD] = 0;
  __syncthreads();
  values[THREAD] = THREAD;  // repeated_read: either
  if (!bug) __syncthreads();
  int sum = 0;
#pragma nounroll
  for (int round = 0; round < rounds; round++) sum += values[127 - THREAD];  // repeated_read: lds-race
  out[THREAD] = sum;
}
CASE(repeated_read) { sample_repeatedly<bug><<<1, 128>>>(Raw(128), 3); }

KERNEL last_block_reads(int* partial, unsigned* arrived, int* out) {
  __shared__ bool is_last;
  if (THREAD == 0) partial[blockIdx.x] = blockIdx.x;  // no_acquire: also
  __threadfence();
  __syncthreads();
  if (THREAD == 0) is_last = atomicAdd(arrived, 1) == gridDim.x - 1;
  if (THREAD == 0 && !bug) __threadfence();
  __syncthreads();
  if (is_last && THREAD < gridDim.x) out[THREAD] = partial[THREAD];  // no_acquire: missing-fence
}
CASE(no_acquire) { last_block_reads<bug><<<8, 128>>>(Zeros(8), Zeros<unsigned>(1), Raw(8)); }

__global__ void count_for_block(int* counts, int stride) {
  __hip_atomic_fetch_add(counts + blockIdx.x * stride, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);  // block_scope: atomic-scope
}
CASE(block_scope) { count_for_block<<<4, 128>>>(Zeros(4), bug ? 0 : 1); }

// The lanes are evenly spaced, and one lane's bytes lie in two pages of the shadow.
KERNEL write_spaced(char* out) {
  auto* own = reinterpret_cast<Unaligned*>(out + 900 + THREAD * 24 + blockIdx.x * (bug ? 7 : 8));
  if (blockIdx.x == 0 || THREAD == 5) own->value = ~0ul / 255 * blockIdx.x;  // spaced_lanes: global-race
}
CASE(spaced_lanes) { write_spaced<bug><<<2, 64>>>(Raw<char>(4096)); }

// The reader runs first, and finds nothing written. The race is the cause, and is all that is reported.
KERNEL reverse_at_once(int* out) {
  __shared__ int tile[128];
  tile[THREAD] = THREAD;  // race_before_poison: lds-race
  if (!bug) __syncthreads();
  out[THREAD] = tile[127 - THREAD];  // race_before_poison: either
}
CASE(race_before_poison) { reverse_at_once<bug><<<1, 128>>>(Raw(128)); }

// An earlier read of the same wave stands for a later one, unless a barrier lies between them.
template <bool bug>
__global__ void read_in_rounds(int* out, int rounds, int step) {
  __shared__ int cells[128];
  cells[THREAD] = THREAD;
  for (int round = 0; round < rounds; round++) {
    __syncthreads();
    if (THREAD == 0) out[round] = cells[round * step];  // read_again: either, read_onwards: either
  }
  if (!bug) __syncthreads();
  if (THREAD == 127) cells[(rounds - 1) * step] = 0;  // read_again: lds-race, read_onwards: lds-race
  __syncthreads();
  out[THREAD] = cells[THREAD];
}
CASE(read_again) { read_in_rounds<bug><<<1, 128>>>(Raw(128), 3, 0); }
CASE(read_onwards) { read_in_rounds<bug><<<1, 128>>>(Raw(128), 3, 1); }
