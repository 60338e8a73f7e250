// Stream-ordered allocation and virtual memory management.
#include <unistd.h>

#include "check.h"

bool is_on_card() { return getenv("ROSEHIP_DEVICE") && !strcmp(getenv("ROSEHIP_DEVICE"), "nvidia"); }

constexpr hipMemLocation first_gpu{hipMemLocationTypeDevice, 0}, second_gpu{hipMemLocationTypeDevice, 1};

void pools() {
  hipStream_t one = GET(hipStream_t, hipStreamCreate), other = GET(hipStream_t, hipStreamCreate);
  hipMemPoolProps properties{hipMemAllocationTypePinned, hipMemHandleTypePosixFileDescriptor, first_gpu};
  properties.maxSize = 1 << 20;
  hipMemPool_t pool = GET(hipMemPool_t, hipMemPoolCreate, &properties);
  auto bytes = [&](hipMemPoolAttr attribute) { return ASK(uint64_t, hipMemPoolGetAttribute, pool, attribute); };
  OK(hipDeviceSetMemPool(0, pool));
  CHECK(GET(hipMemPool_t, hipDeviceGetMemPool, 0) == pool);

  Gate gate(one);
  void *block = GET(void*, hipMallocAsync, 1000, one), *refused;
  OK(hipFreeAsync(block, one));
  INVALID(hipFreeAsync(block, one));
  void* elsewhere = GET(void*, hipMallocFromPoolAsync, 1000, pool, other);
  CHECK(elsewhere != block && GET(void*, hipMallocAsync, 1000, one) == block);
  CHECK(bytes(hipMemPoolAttrUsedMemCurrent) == 2000);
  gate.open();
  FAILS(hipErrorOutOfMemory, hipMallocAsync(&refused, 1 << 20, one));
  uint64_t threshold = 1000;
  OK(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &threshold));
  OK(hipFreeAsync(block, one));
  OK(hipFree(elsewhere));
  CHECK(bytes(hipMemPoolAttrReservedMemCurrent) == 1000 && bytes(hipMemPoolAttrUsedMemHigh) == 2000);
  OK(hipMemPoolTrimTo(pool, 0));
  CHECK(bytes(hipMemPoolAttrReservedMemCurrent) == 0);

  hipMemAccessDesc access{second_gpu, hipMemAccessFlagsProtRead};
  CHECK(GET(hipMemAccessFlags, hipMemPoolGetAccess, pool, &access.location) == hipMemAccessFlagsProtNone);
  OK(hipMemPoolSetAccess(pool, &access, 1));
  CHECK(GET(hipMemAccessFlags, hipMemPoolGetAccess, pool, &access.location) == hipMemAccessFlagsProtRead);

  const int descriptor = GET(int, hipMemPoolExportToShareableHandle, pool, hipMemHandleTypePosixFileDescriptor, 0);
  auto imported = GET(hipMemPool_t, hipMemPoolImportFromShareableHandle, (void*)(intptr_t{descriptor} | intptr_t{0xbad} << 32), hipMemHandleTypePosixFileDescriptor, 0);
  hipMemLocation second_gpu{hipMemLocationTypeDevice, 1};
  CHECK(GET(hipMemAccessFlags, hipMemPoolGetAccess, imported, &second_gpu) == hipMemAccessFlagsProtRead);
  FILE* other_file = tmpfile();
  for (intptr_t wrong : {fileno(other_file), 9999})
    INVALID(hipMemPoolImportFromShareableHandle(&pool, (void*)wrong, hipMemHandleTypePosixFileDescriptor, 0));
  int* word = GET(int*, hipMallocAsync, 4, one);
  OK(hipMemsetD32Async(word, 4, 1, one));
  auto exported = GET(hipMemPoolPtrExportData, hipMemPoolExportPointer, word);
  int* alias = word;
  // NVIDIA's driver opens a handle only in another process.
  FAILS(is_on_card() ? hipErrorInvalidDevicePointer : hipSuccess, hipMemPoolImportPointer((void**)&alias, imported, &exported));
  CHECK(is_on_card() || alias != word);
  append<<<1, 1>>>(alias, 2);
  OK(hipMemPoolDestroy(pool));
  CHECK(fetch(word, 1)[0] == 42);
  OK(hipFreeAsync(word, one));
  CHECK(GET(hipMemPool_t, hipDeviceGetMemPool, 0) == GET(hipMemPool_t, hipDeviceGetDefaultMemPool, 0));
  INVALID(hipMemPoolDestroy(pool));
}

void virtual_memory() {
  using Memory = hipMemGenericAllocationHandle_t;
  hipMemAllocationProp plain{hipMemAllocationTypePinned, hipMemHandleTypeNone, first_gpu}, shared = plain;
  shared.requestedHandleType = hipMemHandleTypePosixFileDescriptor;
  const size_t page = GET(size_t, hipMemGetAllocationGranularity, &plain, hipMemAllocationGranularityMinimum);
  char* start = (char*)GET(void*, hipMemAddressReserve, 4 * page, 1 << 24, nullptr, 0);
  CHECK(uintptr_t(start) % (1 << 24) == 0);
  Memory a = GET(Memory, hipMemCreate, page, &plain, 0), b = GET(Memory, hipMemCreate, page, &shared, 0);
  int descriptor = GET(int, hipMemExportToShareableHandle, b, hipMemHandleTypePosixFileDescriptor, 0);
  Memory again = GET(Memory, hipMemImportFromShareableHandle, &descriptor, hipMemHandleTypePosixFileDescriptor);
  close(descriptor);
  OK(hipMemMap(start, page, 0, a, 0));
  OK(hipMemMap(start + page, page, 0, b, 0));
  OK(hipMemMap(start + 2 * page, page, 0, again, 0));
  INVALID(hipMemMap(start, page, 0, b, 0));
  INVALID(hipMemMap(start + 4 * page, page, 0, b, 0));
  OK(hipMemRelease(a));
  INVALID(hipMemRelease(a));
  CHECK(GET(Memory, hipMemRetainAllocationHandle, start + 1) == a);
  CHECK(GET(hipMemAllocationProp, hipMemGetAllocationPropertiesFromHandle, b).requestedHandleType == shared.requestedHandleType);

  INVALID(hipMemset(start, 0, 1));
  hipMemAccessDesc access{first_gpu, hipMemAccessFlagsProtReadWrite};
  OK(hipMemSetAccess(start, 3 * page, &access, 1));
  CHECK(GET(unsigned long long, hipMemGetAccess, &first_gpu, start) == 3 && GET(unsigned long long, hipMemGetAccess, &second_gpu, start) == 0);
  OK(hipMemsetD32(start + page - 4, 1, 2));
  append<<<1, 1>>>((int*)(start + 2 * page), 2);
  CHECK(fetch((int*)(start + page - 4), 2) == Ints{1, 12});
  INVALID(hipMemset(start, 0, 3 * page + 1));
  INVALID(hipMemUnmap(start, page / 2));
  OK(hipMemUnmap(start, 3 * page));
  INVALID(hipMemset(start, 0, 1));
  OK(hipMemAddressFree(start, 4 * page));
  INVALID(hipMemAddressFree(start, 4 * page));
}

int main() {
  pools();
  virtual_memory();
}
