// A test suite like a library's: each case is a short process, which runs one of rocPRIM's algorithms on inputs of many
// sizes and checks it. With no argument, the program lists its cases.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <rocprim/rocprim.hpp>
#include <vector>

void require(bool holds) {
  if (!holds) std::fprintf(stderr, "a call failed, or a result is wrong\n"), std::exit(1);
}

// `algorithm` is called as rocPRIM's are: once for the size of its storage, and once to run. `reference` turns the input
// into the start of the output.
template <class T, class Algorithm, class Reference>
void test(Algorithm algorithm, Reference reference) {
  for (size_t count : {1, 10, 211, 1024, 2345, 34567, 131071, 500000}) {
    std::vector<T> values(count);
    for (size_t i = 0; i < count; i++) values[i] = T((i + count) * 2654435761u % 1009);
    T *in, *out;
    void* storage = nullptr;
    size_t bytes;
    require(!hipMalloc(&in, count * sizeof(T)) && !hipMalloc(&out, count * sizeof(T)));
    require(!hipMemcpy(in, values.data(), count * sizeof(T), hipMemcpyHostToDevice));
    require(!algorithm(storage, bytes, in, out, count) && !hipMalloc(&storage, bytes));
    require(!algorithm(storage, bytes, in, out, count));
    reference(values);
    std::vector<T> found(values.size());
    require(!hipMemcpy(found.data(), out, found.size() * sizeof(T), hipMemcpyDeviceToHost) && found == values);
    require(!hipFree(in) && !hipFree(out) && !hipFree(storage));
  }
}

#define CALL(function, ...)                                               \
  [](void* storage, size_t& bytes, T* in, T* out, size_t count) {         \
    return rocprim::function(storage, bytes, in, out, count, ##__VA_ARGS__); \
  }

template <class T>
void merge_sort() {
  test<T>(CALL(merge_sort), [](auto& all) { std::sort(all.begin(), all.end()); });
}

template <class T>
void radix_sort() {
  test<T>(CALL(radix_sort_keys), [](auto& all) { std::sort(all.begin(), all.end()); });
}

template <class T>
void scan() {
  test<T>(CALL(inclusive_scan, rocprim::plus<T>()),
          [](auto& all) { std::partial_sum(all.begin(), all.end(), all.begin()); });
}

template <class T>
void reduce() {
  test<T>(CALL(reduce, rocprim::plus<T>()), [](auto& all) { all = {std::accumulate(all.begin(), all.end(), T())}; });
}

template <class T>
void differences() {
  test<T>(CALL(adjacent_difference), [](auto& all) { std::adjacent_difference(all.begin(), all.end(), all.begin()); });
}

#define CASE(...) {#__VA_ARGS__, __VA_ARGS__}

const std::pair<const char*, void (*)()> cases[] = {
    CASE(merge_sort<int>), CASE(merge_sort<double>), CASE(radix_sort<short>), CASE(radix_sort<float>),  CASE(scan<int>),
    CASE(scan<double>),    CASE(reduce<unsigned>),   CASE(reduce<double>),    CASE(differences<short>),
};

int main(int count, char** words) {
  for (auto [name, run] : cases) {
    if (count == 1) std::puts(name);
    if (count > 1 && !std::strcmp(name, words[1])) return run(), 0;
  }
  return count > 1;
}
