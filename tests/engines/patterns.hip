// Every way that an access can be lowered, and every guard on the way failing.
#include <sys/mman.h>

#include <climits>
#include <cmath>
#include <vector>

#include "engines.h"

template <int Bytes>
struct alignas(Bytes & -Bytes) Record {
  unsigned char bytes[Bytes];
};

constexpr int Patterns = 8, Items = 192, Room = 4 * Items;

// Each is one-to-one, except the last two.
__host__ __device__ inline int place(int pattern, int i, int stride, const int* shuffle) {
  const int places[Patterns] = {i + 3, 3 * i, Items - i, i * stride, shuffle[i], i / 4 * 9 + i % 4, i / 4, stride};
  return places[pattern];
}

// Through global memory, LDS and back, with every lane active or only some.
template <class T>
__global__ void move(const T* in, T* gathered, T* scattered, int stride, const int* shuffle, int skip) {
  __shared__ T staged[Room];
  const int i = flat_thread();
#pragma unroll
  for (int pattern = 0; pattern < Patterns; pattern++) {
    const int at = place(pattern, i, stride, shuffle);
    if (i % 5 != skip) staged[at] = in[at];
    __syncthreads();
    if (i % 5 != skip) gathered[pattern * Items + i] = staged[at];
    if (i % 5 != skip) scattered[pattern * Room + at] = in[at];
    __syncthreads();
  }
}

template <int Bytes>
void check_moves(dim3 block) {
  using T = Record<Bytes>;
  T* in = shared<T>(Room);
  int* shuffle = shared<int>(Items);
  for (int i = 0; i < Room * Bytes; i++) reinterpret_cast<unsigned char*>(in)[i] = 1 + i * 7 % 251;
  for (int i = 0; i < Items; i++) shuffle[i] = i * 37 % Items;
  for (int stride : {0, 1, 2})
    for (int skip : {-1, 2}) {
      T *gathered = shared<T>(Patterns * Items), *scattered = shared<T>(Patterns * Room);
      move<<<1, block>>>(in, gathered, scattered, stride, shuffle, skip);
      OK(hipDeviceSynchronize());
      std::vector<T> first(Patterns * Items), second(Patterns * Room);
      for (int pattern = 0; pattern < Patterns; pattern++)
        for (int i = 0; i < int(block.x * block.y * block.z); i++) {
          const int at = place(pattern, i, stride, shuffle);
          if (i % 5 != skip) first[pattern * Items + i] = second[pattern * Room + at] = in[at];
        }
      EXPECT(!std::memcmp(gathered, first.data(), first.size() * Bytes));
      EXPECT(!std::memcmp(scattered, second.data(), second.size() * Bytes));
    }
}

__global__ void coordinates(unsigned* out) {
  out[blockIdx.x * 1024 + flat_thread()] = 1 << 30 | threadIdx.z << 20 | threadIdx.y << 10 | threadIdx.x;
}

void check_coordinates(dim3 block) {
  unsigned* out = shared<unsigned>(3 * 1024);
  coordinates<<<3, block>>>(out);
  OK(hipDeviceSynchronize());
  for (unsigned i = 0; i < 3 * 1024; i++) {
    const unsigned own = i % 1024, z = own / block.x / block.y;
    EXPECT(out[i] == (z < block.z ? 1 << 30 | z << 20 | own / block.x % block.y << 10 | own % block.x : 0));
  }
}

// The index wraps around in the middle of a wave. A loaded start can only be checked where it is used.
template <class Index, bool Barrier>
__global__ void wrap(unsigned char* base, unsigned start, const unsigned* loaded) {
  base[Index(start + threadIdx.x)] = threadIdx.x + 1;
  if (Barrier) __syncthreads();
  base[Index(*loaded + threadIdx.x)] += 100;
}

template <class Index, bool Barrier>
void check_wrap(unsigned start) {
  unsigned char *memory, found;
  OK(hipMalloc(&memory, size_t{1} << 32));
  unsigned char* base = memory + (Index(-1) < 0 ? size_t{1} << 31 : 0);
  unsigned* loaded = shared<unsigned>(1);
  *loaded = start;
  wrap<Index, Barrier><<<1, 128>>>(base, start, loaded);
  for (unsigned i = 0; i < 128; i++) {
    OK(hipMemcpy(&found, base + Index(start + i), 1, hipMemcpyDeviceToHost));
    EXPECT(found == i + 101);
  }
  OK(hipFree(memory));
}

// Inactive lanes point into a page that cannot be touched.
template <class T>
__global__ void up_to_the_edge(T* end, int count) {
  if (int(threadIdx.x) < count) end[int(threadIdx.x) - count] = end[int(threadIdx.x) - count] + end[-1 - count];
}

template <class T>
T* before_a_hole() {
  char* pages = static_cast<char*>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + 4096, 4096, PROT_NONE);
  OK(hipHostRegister(pages, 4096, 0));
  return reinterpret_cast<T*>(pages + 4096);
}

template <class T>
void check_edge() {
  T* end = before_a_hole<T>();
  end[-12] = 3;
  up_to_the_edge<<<1, 64>>>(end, 11);
  OK(hipDeviceSynchronize());
  EXPECT(end[-13] == 0 && end[-11] == 3 && end[-1] == 3);
}

// The same for lanes that lie apart. Wherever the last active one is, the inactive ones may be read only within its page.
__global__ void strided_to_the_edge(const int* in, int* out, int count) {
  if (int(threadIdx.x) < count) out[threadIdx.x] = in[3 * threadIdx.x];
}

void check_strided_edge() {
  int *end = before_a_hole<int>(), *out = shared<int>(64);
  for (int i = 1; i <= 1024; i++) end[-i] = i;
  for (int count : {1, 9, 33})
    for (int gap : {0, 60, 400}) {
      const int* in = end - gap - (3 * count - 2);
      strided_to_the_edge<<<1, 64>>>(in, out, count);
      OK(hipDeviceSynchronize());
      for (int i = 0; i < count; i++) EXPECT(out[i] == in[3 * i]);
    }
}

// The pointer comes from memory, so only the running kernel knows where it leads: to the same place on every lane's stack,
// to places that differ, to LDS, or to a mixture with global memory.
template <class T>
__global__ void through_any_pointer(T* global, T* out, int way) {
  __shared__ T staged[64];
  T own[4] = {};
  const int i = threadIdx.x;
  staged[i] = 0;
  T* const places[] = {&own[2], &own[i % 4], &staged[63 - i], i % 2 ? &own[1] : &global[i]};
  T* volatile chosen = places[way];
  __syncthreads();
  if (i % 7) *chosen = T(i), *chosen += T(100);
  __syncthreads();
  out[i] = own[0] + own[1] + own[2] + own[3] + staged[63 - i] + global[i];
}

template <class T>
void check_any_pointer() {
  for (int way = 0; way < 4; way++) {
    T* out = shared<T>(64);
    through_any_pointer<<<1, 64>>>(shared<T>(64), out, way);
    OK(hipDeviceSynchronize());
    for (int i = 0; i < 64; i++) EXPECT(out[i] == (i % 7 ? T(i + 100) : 0));
  }
}

// Neighbours are merged into one load of several dwords, which overlaps the next lane's.
__global__ void slide(const int* __restrict__ in, int* __restrict__ out, int count) {
  const int* own = in + threadIdx.x;
  if (int(threadIdx.x) < count) out[threadIdx.x] = own[0] + 10 * own[1] + 100 * own[2];
}

void check_sliding(int count) {
  int *in = before_a_hole<int>() - count - 2, *out = shared<int>(64);
  for (int i = 0; i < count + 2; i++) in[i] = i;
  slide<<<1, 64>>>(in, out, count);
  OK(hipDeviceSynchronize());
  for (int i = 0; i < 64; i++) EXPECT(out[i] == (i < count ? 111 * i + 210 : 0));
}

// Its products are reordered, which must leave the order within each sum alone.
__host__ __device__ inline void many_sums(const float* in, float* out, int rounds) {
  float sums[20] = {};
  for (int round = 0; round < rounds; round++)
#pragma unroll
    for (int step = 0; step < 80; step++) sums[step % 20] = fmaf(in[round + step / 4], in[step % 7], sums[step % 20]);
  for (int sum = 0; sum < 20; sum++) out[sum] = sums[sum];
}

__global__ void sum_in_each_lane(const float* in, float* out, int rounds) {
  many_sums(in + threadIdx.x, out + 20 * threadIdx.x, rounds);
}

void check_many_sums() {
  float *in = shared<float>(128), *out = shared<float>(64 * 20), expected[20];
  for (int i = 0; i < 128; i++) in[i] = (i % 3 ? 1e3f : -1e-2f) / (i + 1);
  sum_in_each_lane<<<1, 64>>>(in, out, 5);
  OK(hipDeviceSynchronize());
  for (int lane = 0; lane < 64; lane++) {
    many_sums(in + lane, expected, 5);
    EXPECT(!std::memcmp(out + 20 * lane, expected, sizeof expected));
  }
}

// Lanes take turns at such a loop. Some never enter it, and it leaves a sum, a flag, a position and a loaded value.
template <class T>
__host__ __device__ inline T walk(const int* starts, const int* places, const T* values, int row) {
  T sum = row, last = -1;
  bool has_odd = false;
  int at = starts[row];
#pragma nounroll
  for (; at < starts[row + 1]; at++) last = values[places[at]], sum += last, has_odd |= places[at] & 1;
  return has_odd ? sum + 7 * last : -at;
}

template <class T>
__global__ void walk_lists(const int* starts, const int* places, const T* values, T* out, int rows) {
  if (int(threadIdx.x) < rows) out[threadIdx.x] = walk(starts, places, values, threadIdx.x);
}

template <class T>
void check_lists() {
  constexpr int Rows = 91;
  int *starts = shared<int>(Rows + 1), *places = shared<int>(9 * Rows);
  T *values = shared<T>(50), *out = shared<T>(Rows + 1);
  for (int row = 0; row < Rows; row++) starts[row + 1] = starts[row] + row * row % 9;
  for (int i = 0; i < 9 * Rows; i++) places[i] = i * i / 3 % 50, values[i % 50] = i % 50 + 3;
  walk_lists<<<1, 128>>>(starts, places, values, out, Rows);
  OK(hipDeviceSynchronize());
  for (int row = 0; row <= Rows; row++) EXPECT(out[row] == (row < Rows ? walk(starts, places, values, row) : 0));
}

// One call of compiled code may run through several rows of a grid.
__global__ void visit(int* visits) { atomicAdd(&visits[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x], 1); }

void check_visits(dim3 grid) {
  const int count = grid.x * grid.y * grid.z;
  int* visits = shared<int>(count + 1);
  for (int launch = 0; launch < 3; launch++) visit<<<grid, dim3(4, 2)>>>(visits);
  OK(hipDeviceSynchronize());
  for (int i = 0; i <= count; i++) EXPECT(visits[i] == (i < count ? 24 : 0));
}

// A barrier is missing before thread 0's store, as in LAPACK kernels that work on a GPU.
__global__ void overwrite_too_soon(int* out, int rounds) {
  __shared__ int pivot;
  if (threadIdx.x == 0) pivot = 1;
  for (int round = 0; round < rounds; round++) {
    __syncthreads();
    const int seen = pivot;
    out[threadIdx.x] += seen;
    if (threadIdx.x == 0) pivot = 10 * seen;
  }
}

// The translator finds only late that the loop, which works on a mask, is never entered.
__global__ void dead_loop(int* out, int rounds) {
  int mask = blockIdx.x;
  asm volatile(
      "s_cmp_eq_u32 0, 0\n s_branch 1f\n 1: s_cbranch_scc1 3f\n"
      "2: s_and_b32 %0, %0, %1\n s_mov_b32 exec_lo, %0\n ds_write_b32 %2, %2\n s_cbranch_scc1 2b\n 3:"
      : "+s"(mask)
      : "s"(rounds), "v"(threadIdx.x)
      : "scc");
  out[threadIdx.x] += 7;
}

// What lies beyond LDS reads as zero, even after a store there.
__global__ void beyond_lds(int* out, int offset) {
  extern __shared__ int cells[];
  cells[offset + threadIdx.x] = 7;
  __syncthreads();
  out[threadIdx.x] = cells[offset + (threadIdx.x ^ 1)];
}

void check_beyond_lds() {
  int* out = shared<int>(64);
  for (int offset : {0, 116, 1 << 24}) {
    beyond_lds<<<1, 64, 512>>>(out, offset);
    OK(hipDeviceSynchronize());
    for (int i = 0; i < 64; i++) EXPECT(out[i] == (offset + i < 128 ? 7 : 0));
  }
}

// One pointer leads to scratch, LDS or global memory, by lane.
__global__ void any_space(int* out, int rounds) {
  __shared__ int cells[96];
  int own[9] = {};
  const int i = threadIdx.x;
  cells[i] = 0;
  int* cell = i % 3 == 0 ? &own[i % rounds] : i % 3 == 1 ? &cells[i] : &out[96 + i];
  for (int round = 0; round < rounds; round++) *static_cast<volatile int*>(cell) += i, own[8 - round % 2] += round;
  out[i] = own[i % rounds] + cells[i] + out[96 + i] + 1000 * own[7 + i % 2];
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

// Recursion leaves translated code for the interpreter, in some waves only, between barriers.
__global__ void recursion(int* out, int n) {
  __shared__ int cells[192];
  cells[threadIdx.x] = threadIdx.x < 70 ? fibonacci(threadIdx.x % n) : -1;
  __syncthreads();
  out[blockIdx.x * 192 + threadIdx.x] = cells[191 - threadIdx.x];
}

// A ring whose start both sides of a branch move alike, and whose addresses are needed in the loop and after it.
constexpr unsigned Ring = 150;
__host__ __device__ inline unsigned wrapped(unsigned i) { return i - (i < Ring ? 0 : Ring); }

__global__ void turn_ring(unsigned* out, unsigned rounds, unsigned choices) {
  __shared__ unsigned ring[Ring];
  for (unsigned i = threadIdx.x; i < Ring; i += blockDim.x) ring[i] = i;
  __syncthreads();
  unsigned start = 0;
  for (unsigned round = 0; round < rounds; round++) {
    if (threadIdx.x == 0) ring[start] += 3 * ring[wrapped(start + 1)];
    __syncthreads();
    start = wrapped(start + 1);
    if (choices >> round % 32 & 1) {
      ring[wrapped(start + threadIdx.x)] ^= round * threadIdx.x;
      __syncthreads();
    }
  }
  out[threadIdx.x] = ring[wrapped(start + threadIdx.x)];
}

void check_ring() {
  constexpr unsigned threads = 128, rounds = 400, choices = 0x5a3c96e1;
  unsigned *out = shared<unsigned>(threads), ring[Ring], start = 0;
  turn_ring<<<1, threads>>>(out, rounds, choices);
  OK(hipDeviceSynchronize());
  for (unsigned i = 0; i < Ring; i++) ring[i] = i;
  for (unsigned round = 0; round < rounds; round++) {
    ring[start] += 3 * ring[wrapped(start + 1)];
    start = wrapped(start + 1);
    for (unsigned i = 0; i < threads && choices >> round % 32 & 1; i++) ring[wrapped(start + i)] ^= round * i;
  }
  for (unsigned i = 0; i < threads; i++) EXPECT(out[i] == ring[wrapped(start + i)]);
}

// The workgroup's number is a counter of the translator's own loop. Here it is both halves of a pair of registers.
__global__ void paired_counter(unsigned long long* out) {
  unsigned long long pair = (unsigned long long)blockIdx.x << 32 | blockIdx.x;
  asm volatile("" : "+s"(pair));
  out[blockIdx.x * blockDim.x + threadIdx.x] = pair >> threadIdx.x % 32;
}

void check_paired_counter() {
  auto* out = shared<unsigned long long>(64 * 64);
  paired_counter<<<64, 64>>>(out);
  OK(hipDeviceSynchronize());
  for (unsigned long long i = 0; i < 64 * 64; i++) EXPECT(out[i] == (i / 64 << 32 | i / 64) >> i % 32);
}

template <class T>
__global__ void compare_wide(int* out, uint64_t row, T bound) {
  const T index = T(row * 64 + __builtin_amdgcn_workitem_id_x() % 64);
  out[threadIdx.x] = index < bound, out[64 + threadIdx.x] = bound < index;
}

// The bound lies among the lanes, beside them, or so far off that only its upper bits tell.
template <class T>
void check_wide_bounds() {
  int* out = shared<int>(128);
  for (uint64_t first : {0ull, 1ull << 32, (1ull << 63) - 64, 1ull << 63, -64ull})
    for (uint64_t distance : {0ull, 13ull, 63ull, 64ull, -1ull, 1ull << 31, (1ull << 32) + 5, (1ull << 63) + 5}) {
      const T bound = T(first + distance);
      compare_wide<<<1, 64>>>(out, first / 64, bound);
      OK(hipDeviceSynchronize());
      for (int i = 0; i < 64; i++) EXPECT(out[i] == (T(first + i) < bound) && out[64 + i] == (bound < T(first + i)));
    }
}

int main() {
  check_wide_bounds<int64_t>(), check_wide_bounds<uint64_t>();
  check_ring();
  check_paired_counter();
  check_moves<1>(dim3(192));
  check_moves<2>(dim3(24, 8));
  check_moves<4>(dim3(192));
  check_moves<4>(dim3(4, 6, 7));
  check_moves<8>(dim3(16, 12));
  check_moves<12>(dim3(100));
  check_moves<16>(dim3(64, 3));
  for (dim3 block : {dim3(1), dim3(33), dim3(5, 7, 3), dim3(8, 8, 16), dim3(1, 1000), dim3(48, 2, 9), dim3(2, 1, 500)})
    check_coordinates(block);
  check_wrap<int, false>(INT_MAX - 42u);
  check_wrap<int, true>(INT_MAX - 42u);
  check_wrap<unsigned, false>(UINT_MAX - 42u);
  check_edge<char>();
  check_edge<float>();
  check_edge<double>();
  for (int count : {11, 64}) check_sliding(count);
  check_strided_edge();
  check_any_pointer<unsigned char>(), check_any_pointer<int>(), check_any_pointer<double>();
  check_many_sums();
  check_lists<short>();
  check_lists<double>();
  for (dim3 grid : {dim3(1, 999), dim3(7, 13, 11)}) check_visits(grid);
  check_beyond_lds();

  int* out = shared<int>(3 * 192);
  any_space<<<1, 96>>>(out, 5);
  OK(hipDeviceSynchronize());
  for (int i = 0; i < 96; i++) EXPECT(out[i] == 5 * i + (i % 2 ? 6000 : 4000));
  int* sums = shared<int>(192);
  overwrite_too_soon<<<1, 192>>>(sums, 3);
  OK(hipDeviceSynchronize());
  for (int i = 0; i < 192; i++) EXPECT(sums[i] == 111);
  dead_loop<<<1, 64>>>(sums, 3);
  OK(hipDeviceSynchronize());
  EXPECT(sums[63] == 118);
  recursion<<<3, 192>>>(out, 8);
  OK(hipDeviceSynchronize());
  const int sequence[] = {0, 1, 1, 2, 3, 5, 8, 13};
  for (int i = 0; i < 3 * 192; i++) EXPECT(out[i] == (191 - i % 192 < 70 ? sequence[(191 - i % 192) % 8] : -1));
}
