#include "../host/job.h"

// Two vectors at a time, to hide the latency of each step.
CASE(mandelbrot, "core compute") {
  constexpr int n = 512;
  job.launch("mandelbrot", {n, n}, {16, 16});
  job.scalar(n);
  int* counts = job.output<int>(n * n);
  job.outliers = 0.005;
  job.native = [=] {
    parallel(n, [=](int begin, int end) {
      using Floats = float __attribute__((ext_vector_type(32)));
      using Ints = int __attribute__((ext_vector_type(32), aligned(4)));
      // A stride spreads the costly rows over the threads.
      for (int turn = begin; turn < end; turn++)
        for (int row = turn * 37 % n, left = 0; left < n; left += 32) {
          Floats re, im = row * 3.0f / n - 1.5f, x = 0, y = 0;
          for (int lane = 0; lane < 32; lane++) re[lane] = (left + lane) * 3.0f / n - 2;
          Ints count = 0, alive = -1;
          for (int step = 0; step < 256 && (step % 4 || __builtin_reduce_or(alive)); step++) {
            alive &= x * x + y * y <= 4;
            count -= alive;
            const Floats next = x * x - y * y + re;
            y = 2 * x * y + im;
            x = next;
          }
          *(Ints*)&counts[row * n + left] = count;
        }
    });
  };
}

CASE(nbody, "core compute") {
  constexpr int n = 2048;
  job.launch("nbody", {n}, {256});
  job.scalar(n);
  const float* bodies = job.input<float>(4 * n, [](size_t i) { return random_unit() / (i % 4 == 3 ? n : 1); });
  float* forces = job.output<float>(3 * n);
  job.tolerance = 1e-4;
  job.native = [=] {
    parallel(n, [=](int begin, int end) {
      alignas(64) float xs[n], ys[n], zs[n], masses[n];
      for (int j = 0; j < n; j++)
        xs[j] = bodies[4 * j], ys[j] = bodies[4 * j + 1], zs[j] = bodies[4 * j + 2], masses[j] = bodies[4 * j + 3];
      for (int i = begin; i < end; i++) {
        float x = 0, y = 0, z = 0;
        for (int j = 0; j < n; j++) {
          const float dx = xs[j] - xs[i], dy = ys[j] - ys[i], dz = zs[j] - zs[i];
          const float inverse = 1 / std::sqrt(dx * dx + dy * dy + dz * dz + 0.01f);
          const float pull = masses[j] * inverse * inverse * inverse;
          x += pull * dx, y += pull * dy, z += pull * dz;
        }
        forces[i] = x, forces[n + i] = y, forces[2 * n + i] = z;
      }
    });
  };
}

// Sets out[i] to function(i), in a loop that the compiler vectorises.
template <class T, class Function>
static std::function<void()> elementwise(int n, T* out, Function function) {
  return [=] {
    parallel(n, [=](int begin, int end) {
      const Function own = function;
      T* results = out;
#pragma clang loop vectorize(assume_safety)
      for (int i = begin; i < end; i++) results[i] = own(i);
    });
  };
}

CASE(rational_f64, "regular compute") {
  constexpr int n = 1 << 18;
  job.launch("rational_f64", {n}, {256});
  const double* in = job.input<double>(n, random_unit);
  job.tolerance = 1e-14;
  job.native = elementwise(n, job.output<double>(n), [=](int i) {
    double above = 1, below = 1;
#pragma unroll
    for (int k = 1; k <= 12; k++) above = above * in[i] + 1.0 / k, below = below * in[i] + k;
    return above / below;
  });
}

CASE(hash, "regular compute") {
  constexpr int n = 1 << 19;
  job.launch("hash", {n}, {256});
  const uint32_t* in = job.input<uint32_t>(n, random_bits);
  job.native = elementwise(n, job.output<uint32_t>(n), [=](int i) {
    uint32_t state = in[i];
#pragma unroll
    for (uint32_t round = 0; round < 8; round++) {
      state = (state << 13 | state >> 19) * 0xcc9e2d51u + round;
      state ^= state >> 15;
    }
    return state;
  });
}

CASE(transcendental, "compute") {
  constexpr int n = 1 << 18;
  job.launch("transcendental", {n}, {256});
  const float* u = job.input<float>(n, [](size_t) { return 0.001f + 0.998f * random_unit(); });
  const float* v = job.input<float>(n, random_unit);
  job.tolerance = 1e-5;
  job.native = elementwise(n, job.output<float>(n), [=](int i) {
    return 1 / (1 + std::exp(-std::sqrt(-2 * std::log(1 - u[i])) * std::cos(6.2831853f * v[i])));
  });
}

// Eight tables at a time, to hide the latency of each step.
CASE(spills, "") {
  constexpr int n = 1 << 15;
  job.launch("spills", {n}, {256});
  const uint32_t* seeds = job.input<uint32_t>(n, random_bits);
  uint32_t* out = job.output<uint32_t>(n);
  job.native = [=] {
    parallel(n / 8, [=](int begin, int end) {
      for (int first = begin * 8; first < end * 8; first += 8) {
        uint32_t tables[64][8], states[8];
        std::copy_n(seeds + first, 8, states);
        for (int i = 0; i < 64; i++)
          for (int lane = 0; lane < 8; lane++) tables[i][lane] = states[lane] + i;
        for (int i = 0; i < 64; i++)
          for (int lane = 0; lane < 8; lane++) {
            states[lane] = states[lane] * 1664525u + tables[i][lane];
            tables[states[lane] >> 26][lane] ^= states[lane];
          }
        std::copy_n(states, 8, out + first);
      }
    });
  };
}

// At these rates the map converges, so rounding errors do not grow.
CASE(calls, "compute") {
  constexpr int n = 1 << 16, steps = 32;
  job.launch("calls", {n}, {256});
  job.scalar(steps);
  const float* rates = job.input<float>(n, [](size_t) { return 1.5f + random_unit(); });
  job.tolerance = 1e-5;
  job.native = elementwise(n, job.output<float>(n), [=](int i) {
    float x = 0.3f;
#pragma unroll
    for (int step = 0; step < steps; step++) x = rates[i] * x * (1 - x);
    return x;
  });
}
