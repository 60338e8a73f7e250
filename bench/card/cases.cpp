// The cases of kernels.h. Each is checked against its own kernel, which the host runs with a fibre for each thread.
#include <ucontext.h>

#include <tuple>

#include "../host/job.h"

namespace on_host {
struct float2 { float x, y; };
struct float4 { float x, y, z, w; };
static struct { unsigned x, y; } threadIdx, blockIdx, blockDim, gridDim;
static ucontext_t scheduler, fibres[256];
static std::function<void()> body;
static unsigned thread, unfinished;

static void __syncthreads() { swapcontext(&fibres[thread], &scheduler); }

static float SHUFFLE_XOR(float value, int step) {
  static float offered[256];
  offered[thread] = value;
  __syncthreads();
  value = offered[thread ^ step];
  __syncthreads();
  return value;
}

static float rsqrtf(float x) { return 1 / std::sqrt(x); }
using std::max, std::min;

#define kernel static
#define local static
#define FUNCTION static
#define restrict
#include "kernels.h"
#undef kernel

// All threads of a block come to the same barriers, so they end in the same round.
static void run_block() {
  static char stacks[256][1 << 14];
  for (thread = 0; thread < 256; thread++) {
    getcontext(&fibres[thread]);
    fibres[thread].uc_stack = {stacks[thread], 0, sizeof stacks[thread]};
    fibres[thread].uc_link = &scheduler;
    makecontext(&fibres[thread], [] { body(), unfinished--; }, 0);
  }
  for (unfinished = 256; unfinished > 0;)
    for (thread = 0; thread < 256; thread++) {
      threadIdx = {thread % blockDim.x, thread / blockDim.x};
      swapcontext(&scheduler, &fibres[thread]);
    }
}

template <class T>
static T value_of(const Argument& argument) {
  if constexpr (std::is_pointer_v<T>) return static_cast<T>(argument.data);
  else return *static_cast<T*>(argument.data);
}

template <class... Parameters>
static void prepare(Job& job, const char* name, void (*function)(Parameters...), Job::Shape items, Job::Shape block) {
  job.launch(name, items, block);
  job.tolerance = 2e-4;
  job.native = [&job, function] {
    size_t at = 0;
    const std::tuple<Parameters...> values{value_of<Parameters>(job.arguments[at++])...};
    body = [&] { std::apply(function, values); };
    blockDim = {job.block[0], job.block[1]}, gridDim = {job.blocks[0], job.blocks[1]};
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++)
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) run_block();
  };
}
}  // namespace on_host

constexpr int n = 1 << 14, side = 128;

#define IN_A_ROW(name) on_host::prepare(job, #name, on_host::name, {n}, {256})
#define IN_A_SQUARE(name) on_host::prepare(job, #name, on_host::name, {side, side}, {16, 16})

template <class... T>
static void scalars(Job& job, T... values) { (job.scalar(values), ...); }

template <class T = float>
static void inputs(Job& job, std::initializer_list<int> counts) {
  for (int count : counts) job.input<T>(count, [](size_t) { return std::is_integral_v<T> ? T(random_bits()) : T(random_unit()); });
}

template <class T = float>
static void outputs(Job& job, std::initializer_list<int> counts) {
  for (int count : counts) job.output<T>(count);
}

CASE(black_scholes, "") { IN_A_ROW(black_scholes), scalars(job, 0.02f, 0.3f), inputs(job, {n, n, n}), outputs(job, {n, n}); }
CASE(gelu, "") { IN_A_ROW(gelu), scalars(job, 4 * n), inputs(job, {4 * n}), outputs(job, {4 * n}); }
CASE(haversine, "") { IN_A_ROW(haversine), scalars(job, 0.3f, 0.7f), inputs(job, {n, n}), outputs(job, {n}); }
CASE(tone_map, "") { IN_A_ROW(tone_map), scalars(job, 0.45f), inputs(job, {3 * n}), outputs(job, {3 * n}); }
CASE(polar, "") { IN_A_ROW(polar), inputs(job, {n, n}), outputs(job, {n, n}); }
CASE(adam, "") { IN_A_ROW(adam), scalars(job, 4 * n, 0.1f), inputs(job, {4 * n, 4 * n, 4 * n}), outputs(job, {4 * n}); }
CASE(planck_f64, "") { IN_A_ROW(planck_f64), scalars(job, 8), inputs<double>(job, {n}), outputs<double>(job, {n}); }
CASE(orbit_f64, "") { IN_A_ROW(orbit_f64), scalars(job, 16), inputs<double>(job, {n}), outputs<double>(job, {n}); }

CASE(permute_axes, "") {
  IN_A_ROW(permute_axes), scalars(job, 65520, 3, 28, 30), inputs(job, {65520}), outputs(job, {65520});
}

CASE(modular_power, "") {
  IN_A_ROW(modular_power), scalars(job, 998244353u), inputs<unsigned>(job, {n}), outputs<unsigned>(job, {n});
  job.tolerance = 0;
}

CASE(fourier_sum, "") { IN_A_ROW(fourier_sum), scalars(job, 32), inputs(job, {64, n}), outputs(job, {2 * n}); }

CASE(lennard_jones, "") {
  IN_A_ROW(lennard_jones), scalars(job, 64), inputs(job, {3 * 64, 3 * n}), outputs(job, {n});
  job.outliers = 1e-3;
}

CASE(k_means, "") {
  IN_A_ROW(k_means), scalars(job, 8, 16, n), inputs(job, {8 * 16, 16 * n}), outputs<int>(job, {n});
  job.outliers = 1e-3;
}

CASE(fir_filter, "") { IN_A_ROW(fir_filter), scalars(job, 63), inputs(job, {63, n + 63}), outputs(job, {n}); }

CASE(ray_spheres, "") {
  IN_A_SQUARE(ray_spheres), scalars(job, side, 64), inputs(job, {4 * 64}), outputs(job, {n});
  job.outliers = 1e-2;
}

CASE(embedding_bag, "") {
  IN_A_ROW(embedding_bag), scalars(job, 64, 20), inputs<unsigned>(job, {n / 64 * 20}), inputs(job, {1024 * 64});
  outputs(job, {n});
}

CASE(binary_search, "") {
  IN_A_ROW(binary_search), scalars(job, 5000), job.input<float>(5000, [](size_t i) { return i / 5000.0f; });
  inputs(job, {n}), outputs<int>(job, {n});
  job.tolerance = 0;
}

CASE(warp_image, "") { IN_A_SQUARE(warp_image), scalars(job, side), inputs<uint8_t>(job, {3 * n}), outputs(job, {3 * n}); }

CASE(forest, "") {
  IN_A_ROW(forest), scalars(job, 8, n), inputs<unsigned>(job, {8 * 128}), inputs(job, {8 * 128, 8 * n}), outputs(job, {n});
}

CASE(checksum, "") {
  IN_A_ROW(checksum), scalars(job, 8, n), inputs<unsigned>(job, {256, 8 * n}), outputs<unsigned>(job, {n});
  job.tolerance = 0;
}

CASE(blur_tile, "") { IN_A_SQUARE(blur_tile), scalars(job, side), inputs(job, {n}), outputs(job, {n}); }
CASE(potential_tiled, "") { IN_A_ROW(potential_tiled), scalars(job, 256), inputs(job, {4 * 256, 4 * n}), outputs(job, {n}); }
CASE(fft, "") { IN_A_ROW(fft), scalars(job, 512), inputs(job, {512, 4 * n}), outputs(job, {4 * n}); }

CASE(cheapest_path, "") {
  IN_A_ROW(cheapest_path), scalars(job, 16, n), inputs<unsigned>(job, {16 * n}), outputs<unsigned>(job, {n});
  job.tolerance = 0;
}

CASE(softmax, "") { IN_A_ROW(softmax), scalars(job, 1024), inputs(job, {4 * n}), outputs(job, {4 * n}); }

CASE(quantised_product, "") {
  IN_A_ROW(quantised_product), scalars(job, 1024), inputs<unsigned>(job, {4 * n}), inputs(job, {4 * n, 8 * 1024});
  outputs(job, {n / 256});
}
