// One benchmark case: a kernel's launch, its data, and the same computation written for the CPU.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

// Calls body(begin, end) on each thread, for its share of 0..count.
void parallel(int count, const std::function<void(int, int)>& body);
void set_thread_count(int count);

// The same numbers in every run and for every back end.
inline uint32_t scramble(uint32_t x) {
  x = (x ^ x >> 16) * 0x7feb352du;
  x = (x ^ x >> 15) * 0x846ca68bu;
  return x ^ x >> 16;
}
inline uint32_t random_bits(size_t = 0) {
  static uint32_t counter = 0;
  return scramble(++counter);
}
inline float random_unit(size_t = 0) { return (random_bits() >> 8) * 0x1p-24f; }
inline int zero(size_t) { return 0; }

using floats = float __attribute__((ext_vector_type(16), aligned(4)));
using ints = int __attribute__((ext_vector_type(16), aligned(4)));

struct Argument {
  enum Kind { Scalar, Input, Output, Texture } kind;
  void* data;
  size_t count, element_size;
  double (*element)(const void* data, size_t index);
  // What an output holds before the first launch.
  std::vector<char> initial;

  size_t bytes() const { return count * element_size; }
};

struct Job {
  using Shape = std::array<unsigned, 3>;

  std::string kernel;
  Shape blocks, block;
  std::vector<Argument> arguments;
  // Computes the outputs in place. Every device's results are checked against it.
  std::function<void()> native;
  // Relative to the expected value, or to 1 if that is more.
  double tolerance = 0;
  bool is_for_card = false;
  // The share of results that may differ, where rounding decides a branch.
  double outliers = 0;

  // Enough blocks to cover `items`. A dimension left out counts as 1.
  void launch(const char* name, Shape items, Shape shape) {
    kernel = name;
    for (int axis = 0; axis < 3; axis++) {
      block[axis] = std::max(shape[axis], 1u);
      blocks[axis] = (std::max(items[axis], 1u) + block[axis] - 1) / block[axis];
    }
  }

  // Each of these adds the kernel's next argument.
  template <class T>
  void scalar(T value) {
    add<T>(Argument::Scalar, 1, [=](size_t) { return value; });
  }
  template <class T, class Fill>
  const T* input(size_t count, Fill fill) {
    return add<T>(Argument::Input, count, fill);
  }
  template <class T, class Fill>
  T* output(size_t count, Fill fill) {
    return add<T>(Argument::Output, count, fill);
  }
  template <class T>
  T* output(size_t count) {
    return output<T>(count, zero);
  }
  // Square, filtered linearly, clamped, and addressed in texels.
  const float* texture(size_t side) { return add<float>(Argument::Texture, side * side, random_unit); }

 private:
  template <class T, class Fill>
  T* add(Argument::Kind kind, size_t count, Fill fill) {
    T* data = static_cast<T*>(std::aligned_alloc(256, (count * sizeof(T) + 255) / 256 * 256));
    for (size_t i = 0; i < count; i++) data[i] = T(fill(i));
    auto element = [](const void* values, size_t index) { return double(static_cast<const T*>(values)[index]); };
    arguments.push_back({kind, data, count, sizeof(T), element, {}});
    if (kind == Argument::Output) arguments.back().initial.assign((char*)data, (char*)(data + count));
    return data;
  }
};

// Tags:
//   core      the first twelve, whose mean is also given apart
//   regular   a shape that PoCL handles well: no divergent loop, and few barriers for its work
//   compute   bound by arithmetic, so it should scale with threads
//   hip-only  OpenCL cannot say it
struct Case {
  const char *name, *tags, *file;
  void (*prepare)(Job&);

  static std::vector<Case>& all() {
    static std::vector<Case> cases;
    return cases;
  }
};

// The kernel is in the .cl file of the same name as the file that says this.
#define CASE(name, tags)                                                                               \
  static void name(Job&);                                                                              \
  static const bool name##_listed = (Case::all().push_back({#name, tags, __FILE_NAME__, name}), true); \
  static void name(Job& job)
