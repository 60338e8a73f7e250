// Each case for a card is checked against its own kernel, which the host runs with a fibre for each thread.
#pragma once

#include <ucontext.h>

#include <tuple>

#include "../host/job.h"

namespace on_host {
struct float2 { float x, y; };
struct float4 { float x, y, z, w; };
struct uint4 { unsigned x, y, z, w; };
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
static int __popc(unsigned x) { return __builtin_popcount(x); }
using std::max, std::min;

#define kernel [[maybe_unused]] static
#define local static
#define FUNCTION static
#define restrict
#include "kernels.h"

#include "further.h"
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
