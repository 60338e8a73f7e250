// Allocating, freeing and describing memory. The GPU has 1 GiB.
#include <sys/mman.h>
#include <unistd.h>

#include <thread>

#include "check.h"

__managed__ int managed[2] = {4, 5};
__global__ void use_managed() { managed[1] += managed[0]; }

long resident_bytes() {
  long size, resident;
  FILE* file = fopen("/proc/self/statm", "r");
  CHECK(fscanf(file, "%ld %ld", &size, &resident) == 2 && !fclose(file));
  return resident * getpagesize();
}

hipPointerAttribute_t describe(const void* pointer) { return GET(hipPointerAttribute_t, hipPointerGetAttributes, pointer); }

void kinds() {
  int* each[] = {
      GET(int*, hipHostMalloc, 4, hipHostMallocMapped), GET(int*, hipHostAlloc, 4, 0),
      (int*)GET(void*, hipMallocHost, 4),               (int*)GET(void*, hipMemAllocHost, 4),
      GET(int*, hipMallocManaged, 4),                   (int*)GET(void*, hipExtMallocWithFlags, 8, hipMallocSignalMemory),
  };
  for (int* word : each) {
    *word = 1;
    append<<<1, 1>>>((int*)GET(void*, hipHostGetDevicePointer, word, 0), 2);
    OK(hipDeviceSynchronize());
    CHECK(*word == 12 && describe(word).hostPointer == word);
  }
  CHECK(GET(unsigned, hipHostGetFlags, each[0]) == hipHostMallocMapped);
  CHECK(describe(each[0]).type == hipMemoryTypeHost && describe(each[4]).type == hipMemoryTypeManaged);
  OK(hipHostFree(each[0]));
  OK(hipFreeHost(each[1]));
  INVALID(hipHostFree(each[0]));

  Ints own = {0, 3, 0};
  CHECK(describe(&own[1]).type == hipMemoryTypeUnregistered);
  OK(hipHostRegister(&own[1], 2, 0));
  OK(hipHostRegister(&own[1], 4, 0));
  FAILS(hipErrorHostMemoryAlreadyRegistered, hipHostRegister(&own[0], 8, 0));
  append<<<1, 1>>>(&own[1], 4);
  OK(hipHostUnregister(&own[1]));
  CHECK(own[1] == 34);
  FAILS(hipErrorHostMemoryNotRegistered, hipHostUnregister(&own[1]));

  managed[0]++;
  use_managed<<<1, 1>>>();
  OK(hipDeviceSynchronize());
  CHECK(managed[1] == 10 && describe(managed).isManaged);
}

void pointers() {
  char* memory = GET(char*, hipMalloc, 1000);
  void* start;
  size_t size, pitch;
  OK(hipMemGetAddressRange(&start, &size, memory + 999));
  CHECK(start == memory && size == 1000 && ASK(size_t, hipMemPtrGetInfo, memory) == 1000);
  FAILS(hipErrorNotFound, hipMemGetAddressRange(&start, &size, memory + 1000));
  CHECK(describe(memory + 5).devicePointer == memory + 5 && describe(memory).type == hipMemoryTypeDevice);
  CHECK(GET(void*, hipPointerGetAttribute, HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR, memory + 5) == memory);
  int on = 1, is_synchronous = 0, device = -1;
  OK(hipPointerSetAttribute(&on, HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory));
  hipPointer_attribute attributes[] = {HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  void* results[] = {&is_synchronous, &device};
  OK(hipDrvPointerGetAttributes(2, attributes, results, memory));
  CHECK(is_synchronous == 1 && device == 0);

  CHECK(ASK(size_t, hipMemPtrGetInfo, GET(void*, hipMallocPitch, &pitch, 300, 3)) == 3 * 512 && pitch == 512);
  CHECK(ASK(size_t, hipMemPtrGetInfo, GET(void*, hipMemAllocPitch, &pitch, 4, 2, 4)) == 2 * 256);
  CHECK(ASK(size_t, hipMemPtrGetInfo, GET(hipPitchedPtr, hipMalloc3D, make_hipExtent(1, 2, 3)).ptr) == 6 * 256);

  CHECK(GET(void*, hipMalloc, 0) == nullptr);
  OK(hipFree(nullptr));
  INVALID(hipMalloc((void**)nullptr, 1));
  INVALID(hipFree(memory + 1));
  INVALID(hipFree(&on));
  OK(hipFree(memory));
  INVALID(hipFree(memory));
  INVALID(hipMemcpy(&on, memory, 4, hipMemcpyDeviceToHost));
}

void advice() {
  char* pages = GET(char*, hipMallocManaged, 3 * 4096);
  auto over = [&](hipMemRangeAttribute attribute, int first, int count) {
    return GET(int, hipMemRangeGetAttribute, 4, attribute, pages + first * 4096, count * 4096);
  };
  OK(hipMemAdvise(pages + 4096, 4097, hipMemAdviseSetReadMostly, 0));
  CHECK(over(hipMemRangeAttributeReadMostly, 1, 2) && !over(hipMemRangeAttributeReadMostly, 0, 2));
  OK(hipMemAdvise(pages, 3 * 4096, hipMemAdviseSetAccessedBy, 1));
  OK(hipMemPrefetchAsync(pages, 4096, hipCpuDeviceId));
  CHECK(over(hipMemRangeAttributeLastPrefetchLocation, 0, 1) == hipCpuDeviceId);
  CHECK(over(hipMemRangeAttributeLastPrefetchLocation, 0, 2) == hipInvalidDeviceId);
  Ints accessors(2);
  void* data = accessors.data();
  size_t room = 8;
  hipMemRangeAttribute attribute = hipMemRangeAttributeAccessedBy;
  OK(hipMemRangeGetAttributes(&data, &room, &attribute, 1, pages, 3 * 4096));
  CHECK(accessors == Ints{1, hipInvalidDeviceId});
  INVALID(hipMemRangeGetAttribute(data, 4, hipMemRangeAttributeReadMostly, pinned(), 4));
  INVALID(hipMemAdvise(pages, 4 * 4096, hipMemAdviseSetReadMostly, 0));
  INVALID(hipMemAdvise(on_device(Ints{0}), 4, hipMemAdviseSetReadMostly, 0));
  OK(hipStreamAttachMemAsync(nullptr, pages, 0, hipMemAttachGlobal));
  INVALID(hipStreamAttachMemAsync(nullptr, pages, 0, hipMemAttachSingle));
}

void exhaustion() {
  size_t free, total, after;
  OK(hipMemGetInfo(&free, &total));
  CHECK(total == 1 << 30);
  const long before = resident_bytes();
  void *all = GET(void*, hipMalloc, free), *more;
  CHECK(resident_bytes() - before < 16 << 20);
  FAILS(hipErrorOutOfMemory, hipMalloc(&more, 1));
  OK(hipFree(all));
  FAILS(hipErrorOutOfMemory, hipMalloc(&more, SIZE_MAX));
  FAILS(hipErrorOutOfMemory, hipHostMalloc(&more, SIZE_MAX / 2));
  std::vector<void*> small(100000);  // more than the system has mappings
  for (auto& block : small) OK(hipMalloc(&block, 8));
  for (auto block : small) OK(hipFree(block));
  OK(hipMemGetInfo(&after, nullptr));
  CHECK(after == free);
}

void frees_wait() {
  hipStream_t stream = GET(hipStream_t, hipStreamCreateWithFlags, hipStreamNonBlocking);
  const auto format = hipCreateChannelDesc<float>();
  void* memory = GET(void*, hipMalloc, 1);
  hipArray_t array = GET(hipArray_t, hipMallocArray, &format, 4);
  auto mipmaps = GET(hipMipmappedArray_t, hipMallocMipmappedArray, &format, make_hipExtent(4096, 4096, 0), 13);
  for (int kind = 0; kind < 3; kind++) {
    Gate gate(stream);
    FAILS(hipErrorNotReady, hipStreamQuery(stream));
    std::thread opener([&] { usleep(10000), gate.open(); });
    OK(kind == 0 ? hipFree(memory) : kind == 1 ? hipFreeArray(array) : hipFreeMipmappedArray(mipmaps));
    OK(hipStreamQuery(stream));
    opener.join();
  }
  FAILS(hipErrorContextIsDestroyed, hipFreeArray(array));
  FAILS(hipErrorContextIsDestroyed, hipFreeMipmappedArray(mipmaps));
}

int main() {
  kinds();
  pointers();
  advice();
  exhaustion();
  frees_wait();
}
