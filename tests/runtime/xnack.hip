// With XNACK on, kernels use the program's ordinary memory. An argument names an access that must fault, or a race.
#include <sys/mman.h>

#include <string>

#include "check.h"

constexpr int COUNT = 2000, PAGE = 4096;
static const int CONSTANT[COUNT] = {7};
static int global[COUNT];

__global__ void add(int* sums, const int* terms, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) sums[index] += terms[index];
}

__global__ void race(int* word) { *word = blockIdx.x; }

hipError_t run(int* sums, const int* terms, int count) {
  add<<<(count + 255) / 256, 256>>>(sums, terms, count);
  return hipDeviceSynchronize();
}

int main(int count, char** words) {
  const std::string wanted = count > 1 ? words[1] : "";
  const auto gpu = GET(hipDeviceProp_t, hipGetDeviceProperties, 0);
  printf("%s, pageable %d\n", gpu.gcnArchName, gpu.pageableMemoryAccess);
  Ints heap(COUNT, 5);
  int stack[COUNT] = {1};
  if (!gpu.pageableMemoryAccess) return run(heap.data(), stack, COUNT) != hipErrorIllegalAddress || hipDeviceReset();

  OK(hipMemPrefetchAsync(heap.data(), COUNT * sizeof(int), 0));
  int* device = on_device(Ints(COUNT, 10));
  OK(run(stack, CONSTANT, COUNT));
  OK(run(global, stack, COUNT));
  OK(run(device, global, COUNT));
  OK(run(heap.data(), device, COUNT));
  CHECK(heap[0] == 23 && heap[COUNT - 1] == 15);

  // The last three words before a page that nobody may touch, where most lanes of the wave are idle.
  int* pages = (int*)mmap(nullptr, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int* const edge = pages + PAGE / sizeof(int);
  CHECK(mprotect(edge, PAGE, PROT_NONE) == 0);
  OK(run(edge - 3, heap.data(), 3));
  CHECK(edge[-3] == 23);

  if (wanted == "race") race<<<2, 1>>>(heap.data());
  if (wanted == "protected") FAILS(hipErrorIllegalAddress, run(edge - 3, heap.data(), 4));
  if (wanted == "constant") FAILS(hipErrorIllegalAddress, run((int*)CONSTANT, heap.data(), 1));
  if (wanted == "null") FAILS(hipErrorIllegalAddress, run(nullptr, heap.data(), 1));
  if (wanted == "unmapped" && !munmap(pages, 2 * PAGE)) FAILS(hipErrorIllegalAddress, run(pages, heap.data(), 1));
  if (wanted == "" || wanted == "race") OK(hipFree(device));
  OK(hipDeviceReset());
}
