// What the tests of the other tools run. The first argument picks a part; `// NAME` marks a line for them.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "corpus.h"

__device__ __forceinline__ void store(int* out, int at) { out[at] = 1; }  // store
__device__ __noinline__ void fill(int* out) { store(out, THREAD); }       // fill
__global__ void overrun(int* out) { fill(out); }                          // overrun

__global__ void classify(const int* in, int* out) {
  const int value = in[THREAD];  // every thread
  if (value < 10) {
    atomicAdd(out, value);  // ten threads
  }
  if (value > 1000) {
    out[THREAD] = 7;  // no thread
  }
}

__global__ void count_down(const int* in, int* out, int rounds) {
  int value = in[THREAD];
  for (int round = 0; round < rounds; round++) {
    if (value % 8 == 0) {  // divergent
      atomicAdd(out, round);  // eight threads
    }
  }
}

// Tensile's kernels get zeroes in this way.
__global__ void read_beyond_lds(int* out, int at, bool keeps) {
  __shared__ int tile[64];
  tile[THREAD] = THREAD;
  __syncthreads();
  const int value = *(volatile int*)&tile[at + THREAD] + *(volatile int*)&tile[at + THREAD + 1];
  out[THREAD] = keeps ? value : 0;
}

__global__ void unused(int* out) { out[THREAD] = 2; }  // never launched

namespace maths {
template <class T>
__global__ void square(T* data) {
  data[INDEX] *= data[INDEX];  // square
}

// The demangler does not know the form that clang gives this name from version 18 on.
template <int step, std::enable_if_t<step != 0, int> = 0>
__global__ void raise(int* data) {
  data[THREAD] += step;
}
}  // namespace maths

__global__ void spread(float* out, int stride) {
  __shared__ float tile[64 * 32];
  tile[THREAD * stride] = THREAD;  // banks
  __syncthreads();
  const float value = tile[(63 - THREAD) * stride];
  out[THREAD * stride] = value;  // lines
}

__global__ void take_tickets(int* next, int* owners) {
  if (THREAD % warpSize == 0) owners[atomicAdd(next, 1)] = INDEX / warpSize;
}

__global__ void write_all(float* data) { data[INDEX] = 1; }

__global__ void touch_far_apart(char* data) { data[size_t(THREAD) << 30] = 1; }

__global__ void strange(int* out) __asm__("odd\"name\\\x1b[2J<b>");
__global__ void strange(int* out) { out[THREAD] = 1; }

void overrun_once(int count) {
  overrun<<<1, 33>>>(Raw(count));
  (void)hipDeviceSynchronize();
}

int main(int, char** words) {
  const std::string part = words[1];
  if (part == "overrun" || part == "abort") overrun_once(32);
  if (part == "abort") std::abort();
  if (part == "sound") overrun_once(33);
  if (part == "null") overrun<<<1, 1>>>(nullptr), (void)hipDeviceSynchronize();
  if (part == "leak") new Raw(1), overrun_once(32);
  if (part == "child") {
    if (fork() == 0) overrun_once(32), _exit(0);
    wait(nullptr);
  }
  if (part == "classify") classify<<<1, 64>>>(Ramp(64), Zeros(64));
  if (part == "count_down") count_down<<<4, 64>>>(Ramp(64), Zeros(1), 5);
  if (part == "beyond") read_beyond_lds<<<1, 64>>>(Raw(64), std::atoi(words[2]), std::atoi(words[3]));
  if (part == "sequence") {
    Raw<float> unwritten(128);
    for (int count : {33, 32, 33}) overrun_once(count);
    write_all<<<2, 64>>>(unwritten);
    maths::square<float><<<2, 64>>>(unwritten);
  }
  if (part == "square") maths::square<float><<<2, 64>>>(Ramp<float>(128));
  if (part == "raise") maths::raise<2><<<1, 1>>>(Zeros(1));
  if (part == "spread") {
    Stream stream;
    Zeros<float> out(64 * 32);
    for (int launch = 0; launch < 2; launch++) spread<<<1, 64, 0, stream>>>(out, std::atoi(words[2]));
    EXPECT(out.at(0) == 63);
  }
  if (part == "tickets") {
    Zeros next(1), owners(64);
    take_tickets<<<4, 256>>>(next, owners);
    for (int ticket = 0, count = next.at(0); ticket < count; ticket++) std::printf("%d ", owners.at(ticket));
  }
  if (part == "sparse") {
    touch_far_apart<<<1, 16>>>(Raw<char>(size_t(16) << 30));
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    std::printf("%ld", usage.ru_maxrss);
  }
  if (part == "strange") strange<<<1, 2>>>(Raw(1));
}
