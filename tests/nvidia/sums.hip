// Loops around a compare-and-swap. Only those that try until they succeed, and keep nothing else, are atomic additions.
#include <algorithm>

#include "../runtime/check.h"

#define KERNEL extern "C" __global__ void

constexpr int BLOCK = 256, BLOCKS = 16, COUNT = BLOCK * BLOCKS;

__device__ inline int own() { return blockIdx.x * BLOCK + threadIdx.x; }

__device__ inline unsigned try_adding(float* sum, unsigned expected, float step) {
  return atomicCAS((unsigned*)sum, expected, __float_as_uint(__uint_as_float(expected) + step));
}

__device__ inline unsigned peek(float* sum) { return *(volatile unsigned*)sum; }

KERNEL plain(float* sum, float* out, float step, int) { out[own()] = atomicAdd(sum, step); }

KERNEL plain_doubles(float* sum, float* out, float step, int) { out[own()] = atomicAdd((double*)sum, step); }

KERNEL plain_in_some_lanes(float* sum, float* out, float step, int) {
  float old = out[own()] - 1;
  if (threadIdx.x % 2) old = atomicAdd(sum, step);
  out[own()] = old;
}

KERNEL capped(float* sum, float*, float step, int cap) {
  unsigned expected, old = peek(sum);
  if (__uint_as_float(old) + step > cap) return;
  do old = try_adding(sum, expected = old, step);
  while ((old != expected) & (__uint_as_float(old) + step <= cap));
}

// All expect zero, so one succeeds.
KERNEL retried_if_asked(float* sum, float*, float step, int retries) {
  unsigned expected, old = 0;
  do old = try_adding(sum, expected = old, step);
  while ((old != expected) & (retries > threadIdx.x));
}

// Each starts from a value that the sum never has.
KERNEL counted(float* sum, float* out, float step, int) {
  unsigned expected, old = 1, tries = 0;
  do old = try_adding(sum, expected = old, step), tries++;
  while (old != expected);
  out[own()] = tries > 1;
}

// It ignores what it found.
KERNEL guessing(float* sum, float*, float step, int) {
  unsigned expected, next = 0;
  do expected = next, next = (next + 1) % 4;
  while (try_adding(sum, expected, step) != expected);
}

std::vector<float> out;

template <class T> T sum_of(void (*kernel)(float*, float*, float, int), T start, float step, int limit = 0) {
  T* sum = on_device(std::vector<T>{start});
  float* results = on_device(std::vector<float>(COUNT));
  kernel<<<BLOCKS, BLOCK>>>((float*)sum, results, step, limit);
  out = fetch(results, COUNT);
  return fetch(sum, 1)[0];
}

double total() {
  double total = 0;
  for (float value : out) total += value;
  return total;
}

int failures;
#define EXPECT(...) ((__VA_ARGS__) || (failures++, fprintf(stderr, "not %s\n", #__VA_ARGS__)))

int main() {
  const float tiny = 0x1p-149f;
  EXPECT(sum_of(plain, 0.f, 1) == COUNT && total() == COUNT * (COUNT - 1) / 2);
  EXPECT(sum_of(plain_doubles, 0., 1) == COUNT && total() == COUNT * (COUNT - 1) / 2);
  EXPECT(sum_of(plain_in_some_lanes, 0.f, 1) == COUNT / 2 && total() == COUNT / 2 * (COUNT / 2 - 3) / 2);
  EXPECT(sum_of(plain, 0.f, tiny) == COUNT * tiny);
  EXPECT(sum_of(plain, tiny, 0) == tiny);
  EXPECT(sum_of(plain, tiny - COUNT / 2 * 0x1p-137f, 0x1p-137f) == tiny + COUNT / 2 * 0x1p-137f);
  // The first to add gets the denormal itself.
  EXPECT(sum_of(plain, tiny, 1) == COUNT && std::count(out.begin(), out.end(), tiny) == 1);
  EXPECT(sum_of(capped, 0.f, 1, 100) == 100);
  EXPECT(sum_of(retried_if_asked, 0.f, 1) == 1);
  EXPECT(sum_of(counted, 0.f, 1) == COUNT && total() == COUNT);
  return failures != 0;
}
