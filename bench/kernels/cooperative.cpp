#include <atomic>
#include <numeric>

#include "../host/job.h"

static void reduce(Job& job, const char* kernel) {
  constexpr int n = 1 << 20;
  job.launch(kernel, {n}, {256});
  const float* in = job.input<float>(n, random_unit);
  float* sums = job.output<float>(n / 256);
  job.tolerance = 1e-5;
  job.native = [=] {
    parallel(n / 256, [=](int begin, int end) {
      for (int block = begin; block < end; block++)
        sums[block] = std::accumulate(in + block * 256, in + block * 256 + 256, 0.0f);
    });
  };
}

CASE(reduce_lds, "core") { reduce(job, "reduce_lds"); }
CASE(reduce_shuffle, "hip-only") { reduce(job, "reduce_shuffle"); }

// Each thread counts in a table of its own, and adds that to the result.
template <int bins, class Weight>
static void tally(int n, const uint32_t* keys, uint32_t* totals, Weight weight) {
  parallel(n, [=](int begin, int end) {
    uint32_t own[bins] = {};
    for (int i = begin; i < end; i++) own[keys[i] % bins] += weight(keys[i]);
    static std::atomic_flag busy;
    while (busy.test_and_set()) {
    }
    for (int bin = 0; bin < bins; bin++) totals[bin] += own[bin];
    busy.clear();
  });
}

CASE(histogram, "core") {
  constexpr int n = 1 << 20;
  job.launch("histogram", {n / 16}, {256});
  const uint32_t* values = job.input<uint32_t>(n, random_bits);
  uint32_t* counts = job.output<uint32_t>(256);
  job.native = [=] { tally<256>(n, values, counts, [](uint32_t) { return 1; }); };
}

CASE(global_atomics, "") {
  constexpr int n = 1 << 18;
  job.launch("global_atomics", {n}, {256});
  const uint32_t* keys = job.input<uint32_t>(n, random_bits);
  uint32_t* totals = job.output<uint32_t>(1 << 16);
  job.native = [=] { tally<1 << 16>(n, keys, totals, [](uint32_t key) { return key >> 24; }); };
}

CASE(scan, "") {
  constexpr int n = 1 << 19;
  job.launch("scan", {n}, {256});
  const uint32_t* in = job.input<uint32_t>(n, random_bits);
  uint32_t* out = job.output<uint32_t>(n);
  job.native = [=] {
    parallel(n / 256, [=](int begin, int end) {
      for (int at = begin * 256; at < end * 256; at += 256) std::partial_sum(in + at, in + at + 256, out + at);
    });
  };
}

// Sorts 16 blocks at once, one in each lane.
CASE(bitonic_sort, "") {
  constexpr int n = 1 << 17;
  job.launch("bitonic_sort", {n}, {256});
  const int* in = job.input<int>(n, random_bits);
  int* out = job.output<int>(n);
  job.native = [=] {
    parallel(n / 4096, [=](int begin, int end) {
      for (int base = begin * 4096; base < end * 4096; base += 4096) {
        alignas(64) int keys[256][16];
        for (int i = 0; i < 4096; i++) keys[i % 256][i / 256] = in[base + i];
        for (int run = 2; run <= 256; run *= 2)
          for (int step = run / 2; step > 0; step /= 2)
            for (int pair = 0; pair < 128; pair++) {
              const int low = pair + (pair & -step), flip = low & run ? step : 0;
              ints &lesser = *(ints*)keys[low ^ flip], &greater = *(ints*)keys[low ^ step ^ flip];
              const ints first = lesser, second = greater;
              lesser = __builtin_elementwise_min(first, second);
              greater = __builtin_elementwise_max(first, second);
            }
        for (int i = 0; i < 4096; i++) out[base + i] = keys[i % 256][i / 256];
      }
    });
  };
}
