// Runs every shape of access to global memory, on good memory and on memory that kernels may not use. Each launch must
// fail just when an active lane is outside good memory, and leave the host's memory alone.
#include <sys/mman.h>

#include <string>
#include <vector>

#include "engines.h"

constexpr int N = 256, PAGE = 4096;

// Each kernel reaches `p[0]` to `p[n - 1]` and nothing else there. `own` is good memory, with the numbers from 0 up.
#define KERNEL(name, body)                                                \
  __global__ void name(int* p, int n, int* own, int* const* pointers) { \
    const int t = threadIdx.x;                                            \
    body;                                                                 \
  }

KERNEL(dense_load, own[N + t] = t < n ? p[t] : 0)
KERNEL(dense_store, if (t < n) p[t] = 1)
KERNEL(run_of_loads, if (t + 2 < n) own[N + t] = p[t] + p[t + 1] + p[t + 2])
KERNEL(backwards, if (t < n) own[N + t] = p[n - 1 - t])
KERNEL(strided, if (t < n / 4) own[N + t] = p[4 * t + 3])
KERNEL(bytes, if (t < n) ((char*)p)[4 * t + 3] = 1)
KERNEL(records, if (t < n / 4) ((int4*)own)[N / 4 + t] = ((int4*)p)[t])
KERNEL(uniform, own[N + t] = p[n - 1])
KERNEL(divided, if (t < n) own[N + t] = p[(t * own[N - 1] + 1) / own[N - 1] * (t < n - 1) + (n - 1) * (t == n - 1)])
KERNEL(gather, if (t < n) own[N + t] = p[own[t]])
KERNEL(scatter, if (t < n) p[own[t]] = 1)
KERNEL(atomic, if (t < n) atomicAdd(&p[t], 1))
KERNEL(loaded_pointer, if (t < n) own[N + t] = *pointers[t])
KERNEL(store_by_loaded_pointer, if (t < n) *pointers[t] = 1)
KERNEL(in_loop, _Pragma("nounroll") for (int i = t % 32; i < n; i += 32) own[N + t] += p[i])
KERNEL(own_lists, int sum = 0; _Pragma("nounroll") for (int i = own[t]; i < n; i++) sum += p[own[i]]; own[N + t] = sum)
KERNEL(unused, int result; if (t < n) asm volatile("flat_load_dword %0, %1\n s_waitcnt 0" : "=v"(result) : "v"(p + t)))

struct Shape {
  const char* name;
  void (*kernel)(int*, int, int*, int* const*);
};
#define SHAPE(name) {#name, name}
const Shape SHAPES[] = {
    SHAPE(dense_load), SHAPE(dense_store), SHAPE(run_of_loads), SHAPE(backwards), SHAPE(strided),
    SHAPE(bytes), SHAPE(records), SHAPE(uniform), SHAPE(divided), SHAPE(gather), SHAPE(scatter),
    SHAPE(atomic), SHAPE(loaded_pointer), SHAPE(store_by_loaded_pointer), SHAPE(in_loop), SHAPE(own_lists),
    SHAPE(unused),
};

__global__ void add_at(char* p, const int* offsets) { atomicAdd((unsigned*)(p + offsets[threadIdx.x]), 1); }
__global__ void add_wide(char* p) { atomicAdd((unsigned long long*)p, 1ull); }

int *own, **pointers, failures;

void expect(bool is_good, const char* name, const char* where) {
  const bool passed = hipDeviceSynchronize() == hipSuccess;
  if (passed != is_good) std::printf("%s %s on %s\n", name, passed ? "passed" : "failed", where), failures++;
  if (!passed) OK(hipDeviceReset());
}

void launch(Shape shape, int* p, int n, bool is_good, const char* where) {
  for (int i = 0; i < N; i++) own[i] = i, pointers[i] = p + i;
  shape.kernel<<<1, N>>>(p, n, own, pointers);
  expect(is_good, shape.name, where);
}

int main() {
  own = shared<int>(2 * N), pointers = shared<int*>(N);
  // Only the middle page of the three is registered, so no page protection helps.
  int* pages = static_cast<int*>(mmap(nullptr, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  int *first = pages + PAGE / 4, *end = first + PAGE / 4, stack[N] = {};
  OK(hipHostRegister(first, PAGE, 0));
  std::vector<int> heap(N);
  for (Shape shape : SHAPES) {
    launch(shape, first, N, true, "the start of a page");
    launch(shape, end - 100, 100, true, "the end of a page");
    launch(shape, end - 100, 104, false, "what follows a page");
    launch(shape, heap.data(), N, false, "the heap");
    launch(shape, stack, N, false, "the stack");
    launch(shape, reinterpret_cast<int*>(0x7ffffffffffffff0), N, false, "a wild address");
    int* freed;
    OK(hipMalloc(&freed, 4 << 20));
    launch(shape, freed, N, true, "a buffer");
    OK(hipFree(freed));
    launch(shape, freed, N, false, "a freed buffer");
  }
  for (int i = 0; i < N; i++) EXPECT(heap[i] == 0 && stack[i] == 0 && end[i] == 0 && first[-1 - i] == 0);

  for (int odd : {0, 2}) {
    for (int i = 0; i < N; i++) own[i] = 4 * i + (i == 200 ? odd : 0);
    add_at<<<1, N>>>((char*)first, own);
    expect(odd == 0, "add_at", "one lane's own address");
    add_wide<<<1, N>>>((char*)first + 8 + 2 * odd);
    expect(odd == 0, "add_wide", "one address");
  }
  return failures;
}
