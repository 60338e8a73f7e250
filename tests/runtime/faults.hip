// Usage: faults wild|assert [alone], or faults freed alone.
// A fault stops its GPU until a reset, and the other GPU goes on.
// With "alone" it uses one GPU, and does not count on work being stopped, which a card cannot do.
#include <atomic>
#include <cassert>
#include <string>

#include "check.h"

__global__ void insist(int value) { assert(value == 1); }

std::string kind;
hipError_t fault;
int* freed;

void commit_fault(hipStream_t stream) {
  if (kind == "assert") insist<<<1, 1, 0, stream>>>(2);
  else append<<<1, 1, 0, stream>>>(kind == "freed" ? freed : (int*)0x1234000, 1);
}

void reset_and_work(int* word) {
  OK(hipDeviceReset());
  OK(hipGetLastError());
  *word = 0;
  append<<<1, 1>>>(word, 7);
  CHECK(fetch(word, 1)[0] == 7);
}

void every_call_fails(int* word) {
  const hipStream_t stream = GET(hipStream_t, hipStreamCreate);
  const hipEvent_t event = GET(hipEvent_t, hipEventCreate);
  int *memory = on_device(Ints{1}), number;
  freed = GET(int*, hipMalloc, 1 << 28);
  OK(hipFree(freed));
  commit_fault(nullptr);
  FAILS(fault, hipDeviceSynchronize());
  for (int again = 0; again < 2; again++) {
    FAILS(fault, hipGetLastError());
    FAILS(fault, hipPeekAtLastError());
    FAILS(fault, hipDeviceSynchronize());
    FAILS(fault, hipMalloc(&memory, 4));
    FAILS(fault, hipMemsetAsync(word, 0, 4, stream));
    FAILS(fault, hipMemcpy(&number, word, 4, hipMemcpyDefault));
    FAILS(fault, hipEventRecord(event));
    FAILS(fault, hipDeviceGetAttribute(&number, hipDeviceAttributeWarpSize, 0));
  }
  CHECK(!strcmp(hipGetErrorName(hipErrorOutOfMemory), "hipErrorOutOfMemory"));
  CHECK(GET(int, hipGetDevice) == 0 && GET(int, hipGetDeviceCount) > 0);
  OK(hipSetDevice(0));
}

void the_other_gpu_goes_on(int* word) {
  const hipStream_t stream = GET(hipStream_t, hipStreamCreate);
  const hipEvent_t event = GET(hipEvent_t, hipEventCreate);
  int *memory = on_device(Ints{1}), number;
  OK(hipSetDevice(1));
  Gate gate(nullptr);
  *word = 0;
  append<<<1, 1>>>(word, 5);
  OK(hipSetDevice(0));
  commit_fault(nullptr);
  // A program that never waits finds out too.
  while (hipPeekAtLastError() == hipSuccess) {}
  FAILS(fault, hipGetLastError());
  OK(hipDeviceGetAttribute(&number, hipDeviceAttributeWarpSize, 1));
  OK(hipSetDevice(1));
  OK(hipGetLastError());
  gate.open();
  CHECK(fetch(word, 1)[0] == 5);
  FAILS(fault, hipMemsetAsync(word, 0, 4, stream));
  FAILS(fault, hipEventQuery(event));
  FAILS(fault, hipMemcpy(&number, memory, 4, hipMemcpyDefault));
  OK(hipDeviceReset());
  OK(hipSetDevice(0));
  FAILS(fault, hipDeviceSynchronize());
}

void the_rest_of_the_work_stops(int* word) {
  static std::atomic<hipError_t> told{hipSuccess};
  const auto new_stream = [] { return GET(hipStream_t, hipStreamCreateWithFlags, hipStreamNonBlocking); };
  const hipStream_t stream = new_stream(), spinning = new_stream(), waiting = new_stream();
  int* source = on_device(Ints{3});
  *word = 0;
  Gate gate(stream), never_opened(spinning);
  OK(hipStreamWaitValue32(waiting, never_opened.flag, 1, hipStreamWaitValueEq));
  commit_fault(stream);
  append<<<1, 1, 0, stream>>>(word, 1);
  OK(hipMemsetAsync(word, 2, 4, stream));
  OK(hipMemcpyAsync(word, source, 4, hipMemcpyDefault, stream));
  OK(hipStreamWriteValue32(stream, word, 4, 0));
  OK(hipLaunchHostFunc(stream, [](void* word) { *(int*)word = 5; }, word));
  OK(hipStreamAddCallback(stream, [](hipStream_t, hipError_t status, void*) { told = status; }, nullptr, 0));
  gate.open();
  (void)hipDeviceSynchronize();
  OK(hipDeviceReset());
  CHECK(*word == 0 && told == fault);
}

int main(int count, char** arguments) {
  kind = arguments[1];
  fault = kind == "assert" ? hipErrorLaunchFailure : hipErrorIllegalAddress;
  int* word = pinned();
  for (auto part : {every_call_fails, the_other_gpu_goes_on, the_rest_of_the_work_stops}) {
    part(word);
    reset_and_work(word);
    if (count > 2) break;
  }
}
