// Kernels of shapes that a vector unit suits badly, each beside the same body in a plain loop on one thread.
// It prints a line of JSON for each, and exits with 1 if a result differs.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define BOTH __host__ __device__
#define CALLED __host__ __device__ __attribute__((noinline))
#define BODY(name) \
  struct name {    \
    BOTH static void of(int i, const unsigned* in, unsigned* out, int eight); \
  };               \
  BOTH void name::of(int i, const unsigned* in, unsigned* out, int eight)

constexpr int Items = 1 << 15, Words = 8 * Items;

template <class T>
BOTH void add(T* sum, T term) {
#ifdef __HIP_DEVICE_COMPILE__
  atomicAdd(sum, term);
#else
  *sum += term;
#endif
}

BODY(Scale) { out[i] = 3 * in[i] + 1; }
BODY(Records) {
  for (int field = 0; field < 5; field++) out[5 * i + field] = in[5 * i + field] + in[5 * i + (field + 1) % 5];
}
BODY(Bytes) { reinterpret_cast<unsigned char*>(out)[i] = reinterpret_cast<const unsigned char*>(in)[in[i] % 256]; }
BODY(Votes) { add(out + in[i] % 1000, 1u); }
BODY(Gradient) { add(reinterpret_cast<float*>(out) + i, float(in[i] % 16)); }
BODY(OneForEachWarp) { out[i / 32] = in[i / 32]; }
BODY(LocalArray) {
  unsigned tally[24] = {}, seed = in[i];
  for (int round = 0; round < 4 * eight; round++) tally[(seed = seed * 69069 + 1) % 24] += round;
  out[i] = tally[in[i] % 24];
}
BODY(RunningTotal) {
  unsigned total = 0;
  for (int k = 0; k < 4096 * eight; k++) out[k] = total += in[k];
}

CALLED unsigned fold(unsigned value, int depth) {
  return depth ? fold(value / 3, depth - 1) + 7 * fold(value ^ depth, depth - 1) : value;
}
BODY(Recursion) { out[i] = fold(in[i], eight / 2); }

struct Rule {
  BOTH virtual unsigned next(unsigned) const = 0;
};
struct Halve : Rule {
  BOTH unsigned next(unsigned value) const override { return value / 2; }
};
struct Triple : Rule {
  BOTH unsigned next(unsigned value) const override { return 3 * value + 1; }
};
CALLED unsigned apply(const Rule& rule, unsigned value) { return rule.next(value); }
BODY(VirtualCalls) {
  const Halve even;
  const Triple odd;
  unsigned value = in[i];
  for (int round = 0; round < eight; round++) value = apply(value % 2 ? static_cast<const Rule&>(odd) : even, value);
  out[i] = value;
}

template <class Body>
__global__ void on_device(const unsigned* in, unsigned* out, int count, int eight) {
  const int i = (blockIdx.x * blockDim.x + threadIdx.x) * blockDim.y + threadIdx.y;
  if (i < count) Body::of(i, in, out, eight);
}

template <class Body>
__attribute__((noinline)) void on_host(const unsigned* in, unsigned* out, int count, int eight) {
#pragma clang loop vectorize(disable) interleave(disable)
  for (int i = 0; i < count; i++) Body::of(i, in, out, eight);
}

unsigned *input, *output, expected[Words];
volatile int eight = 8;

template <class Work>
double least_seconds(unsigned* results, Work work) {
  double least = 1e9;
  for (int round = 0; round < 10; round++) {
    std::memset(results, 0, sizeof expected);
    const auto start = std::chrono::steady_clock::now();
    work();
    least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return least;
}

template <class Body>
void measure(const char* name, int count = Items, dim3 block = 256) {
  const double device = least_seconds(output, [&] {
    on_device<Body><<<(count - 1) / (block.x * block.y) + 1, block>>>(input, output, count, eight);
    if (hipDeviceSynchronize() != hipSuccess) std::exit(1);
  });
  const double host = least_seconds(expected, [&] { on_host<Body>(input, expected, count, eight); });
  if (std::memcmp(output, expected, sizeof expected)) std::fprintf(stderr, "%s is wrong\n", name), std::exit(1);
  std::printf("{\"name\": \"%s\", \"device\": %g, \"host\": %g}\n", name, device, host);
}

int main() {
  if (hipMallocManaged(&input, sizeof expected) || hipMallocManaged(&output, sizeof expected)) return 1;
  if (hipDeviceSetLimit(hipLimitStackSize, 2048)) return 1;
  for (unsigned i = 0; i < Words; i++) input[i] = (i + 1) * 2654435761u >> 7;
  measure<Scale>("plain");
  measure<Scale>("blocks of one thread", Items, 1);
  measure<Scale>("blocks of 7 x 9, by columns", Items, dim3(7, 9));
  measure<Records>("records of five fields");
  measure<Bytes>("a table of bytes");
  measure<Votes>("atomics on random counters");
  measure<Gradient>("atomics on a row of floats");
  measure<OneForEachWarp>("32 threads store one value");
  measure<LocalArray>("an array on the stack", Items / 8);
  measure<RunningTotal>("one thread in a long loop", 1, 1);
  measure<Recursion>("recursion", Items / 8);
  measure<VirtualCalls>("virtual calls", Items / 8);
}
