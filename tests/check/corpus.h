#pragma once

#include <hip/hip_runtime.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#define OK(call) \
  if ((call) != hipSuccess) std::fprintf(stderr, "%s failed\n", #call), std::exit(1)
#define EXPECT(condition) \
  if (!(condition)) std::fprintf(stderr, "%s is false\n", #condition), std::exit(1)

// By name: the corrected program, and the buggy one.
inline std::map<std::string, std::array<void (*)(), 2>>& cases() {
  static std::map<std::string, std::array<void (*)(), 2>> all;
  return all;
}

#define CASE(name)                                                                        \
  template <bool bug>                                                                     \
  void name##_main();                                                                     \
  const auto name##_listed = cases()[#name] = {name##_main<false>, name##_main<true>}; \
  template <bool bug>                                                                     \
  void name##_main()

#define INNOCENT(name)                                                       \
  void name##_main();                                                        \
  const auto name##_listed = cases()[#name] = {name##_main, name##_main}; \
  void name##_main()

#define KERNEL        \
  template <bool bug> \
  __global__ void

#define THREAD int(threadIdx.x)
#define INDEX int(blockIdx.x * blockDim.x + threadIdx.x)

// Device memory that is not initialised.
template <class T = int>
struct Raw {
  T* data;
  size_t count;

  explicit Raw(size_t count) : count(count) { OK(hipMalloc(&data, count * sizeof(T))); }
  Raw(const Raw&) = delete;
  ~Raw() { (void)hipFree(data); }
  operator T*() const { return data; }

  T at(size_t index) const {
    T value;
    OK(hipMemcpy(&value, data + index, sizeof value, hipMemcpyDeviceToHost));
    return value;
  }
};

template <class T = int>
struct Zeros : Raw<T> {
  explicit Zeros(size_t count) : Raw<T>(count) { OK(hipMemset(this->data, 0, count * sizeof(T))); }
};

// 0, 1, 2 and so on.
template <class T = int>
struct Ramp : Raw<T> {
  explicit Ramp(size_t count) : Raw<T>(count) {
    std::vector<T> values;
    for (size_t i = 0; i < count; i++) values.push_back(T(i));
    OK(hipMemcpy(this->data, values.data(), count * sizeof(T), hipMemcpyHostToDevice));
  }
};

struct Stream {
  hipStream_t handle;

  explicit Stream(unsigned flags = hipStreamDefault) { OK(hipStreamCreateWithFlags(&handle, flags)); }
  ~Stream() { (void)hipStreamDestroy(handle); }
  operator hipStream_t() const { return handle; }
};
