// What the runtime's test programs share. A program exits with 1 at its first failed check.
#pragma once
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
#include <hip/hip_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CHECK(...) \
  ((__VA_ARGS__) ? (void)0 : (fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #__VA_ARGS__), _Exit(1)))
#define FAILS(code, ...) expect(code, __VA_ARGS__, #__VA_ARGS__, __FILE__, __LINE__)
#define OK(...) FAILS(hipSuccess, __VA_ARGS__)
#define INVALID(...) FAILS(hipErrorInvalidValue, __VA_ARGS__)

inline void expect(hipError_t wanted, hipError_t found, const char* call, const char* file, int line) {
  if (found == wanted) return;
  fprintf(stderr, "%s:%d: %s gave %s, not %s\n", file, line, call, hipGetErrorName(found), hipGetErrorName(wanted));
  _Exit(1);
}

// Makes a call whose first argument is its result, and gives that.
#define GET(type, function, ...) [&] { type got_{}; OK(function(&got_, ##__VA_ARGS__)); return got_; }()
// The same where the result comes last.
#define ASK(type, function, ...) [&] { type got_{}; OK(function(__VA_ARGS__, &got_)); return got_; }()

#ifdef GPU
constexpr bool IS_GFX1250 = __builtin_strcmp(GPU, "gfx1250") == 0, HAS_TEXTURES = !IS_GFX1250;
constexpr int LDS_BYTES = (IS_GFX1250 ? 320 : 64) << 10;
#endif

using Ints = std::vector<int>;

template <class T> T* on_device(const std::vector<T>& values) {
  T* copy = GET(T*, hipMalloc, values.size() * sizeof(T));
  OK(hipMemcpy(copy, values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice));
  return copy;
}

template <class T> std::vector<T> fetch(const T* values, size_t count) {
  std::vector<T> copy(count);
  OK(hipMemcpy(copy.data(), values, count * sizeof(T), hipMemcpyDefault));
  return copy;
}

inline int* pinned(int value = 0) {
  int* word = GET(int*, hipHostMalloc, 64);
  memset(word, 0, 64);
  *word = value;
  return word;
}

// Appends a decimal digit, so that the result shows the order of the launches.
static __global__ void append(int* number, int digit) { *number = *number * 10 + digit; }

static __global__ void await(int* flag) {
  while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM)) __builtin_amdgcn_s_sleep(1);
}

// Keeps a stream busy until it is opened, so that no test depends on timing.
struct Gate {
  int* flag = pinned();
  explicit Gate(hipStream_t stream) { await<<<1, 1, 0, stream>>>(flag); }
  void open() { __atomic_store_n(flag, 1, __ATOMIC_RELEASE); }
};
