// Order within and between streams, events, callbacks and values.
#include <dirent.h>

#include "check.h"

hipStream_t create(unsigned flags = 0) { return GET(hipStream_t, hipStreamCreateWithFlags, flags); }

void null_stream_rules() {
  hipStream_t blocking = create(), independent = create(hipStreamNonBlocking);
  int* order = pinned();
  Gate gate(blocking);
  append<<<1, 1>>>(order, 2);
  append<<<1, 1, 0, hipStreamPerThread>>>(order, 3);
  append<<<1, 1, 0, independent>>>(order, 1);
  OK(hipStreamSynchronize(independent));
  FAILS(hipErrorNotReady, hipStreamQuery(nullptr));
  FAILS(hipErrorNotReady, hipStreamQuery(hipStreamPerThread));
  gate.open();
  OK(hipStreamSynchronize(hipStreamLegacy));
  CHECK(*order == 123);
  OK(hipStreamDestroy(blocking));
  FAILS(hipErrorContextIsDestroyed, hipStreamSynchronize(blocking));
  FAILS(hipErrorInvalidHandle, hipStreamDestroy(nullptr));
}

void attributes() {
  int lowest, highest;
  OK(hipDeviceGetStreamPriorityRange(&lowest, &highest));
  hipStream_t stream = GET(hipStream_t, hipStreamCreateWithPriority, hipStreamNonBlocking, highest - 5);
  CHECK(highest < lowest && ASK(int, hipStreamGetPriority, stream) == highest);
  CHECK(ASK(unsigned, hipStreamGetFlags, stream) == hipStreamNonBlocking);
  uint32_t mask[16] = {5}, back[16];
  OK(hipSetDevice(1));
  OK(hipExtStreamCreateWithCUMask(&stream, 1, mask));
  OK(hipSetDevice(0));
  OK(hipExtStreamGetCUMask(stream, 16, back));
  CHECK(back[0] == 5 && back[1] == 0 && ASK(int, hipStreamGetDevice, stream) == 1 && hipGetStreamDeviceId(stream) == 1);
}

__global__ void delay(long long ticks) {
  for (const long long start = wall_clock64(); wall_clock64() - start < ticks;) __builtin_amdgcn_s_sleep(1);
}

void events() {
  hipStream_t one = create(), other = create();
  hipEvent_t start = GET(hipEvent_t, hipEventCreate), stop = GET(hipEvent_t, hipEventCreate);
  int* order = pinned();
  float milliseconds;
  FAILS(hipErrorInvalidHandle, hipEventElapsedTime(&milliseconds, start, stop));
  Gate gate(one);
  OK(hipEventRecord(start, one));
  delay<<<1, 1, 0, one>>>(20 * GET(int, hipDeviceGetAttribute, hipDeviceAttributeWallClockRate, 0));
  append<<<1, 1, 0, one>>>(order, 1);
  OK(hipEventRecordWithFlags(stop, one, 0));
  OK(hipStreamWaitEvent(other, stop));
  OK(hipLaunchHostFunc(other, [](void* order) { *(int*)order = *(int*)order * 10 + 2; }, order));
  OK(hipStreamAddCallback(other, [](hipStream_t, hipError_t status, void* order) { *(int*)order = *(int*)order * 10 + 3 + status; }, order, 0));
  FAILS(hipErrorNotReady, hipEventQuery(stop));
  FAILS(hipErrorNotReady, hipEventElapsedTime(&milliseconds, start, stop));
  gate.open();
  OK(hipEventSynchronize(stop));
  CHECK(GET(float, hipEventElapsedTime, start, stop) >= 19.9f && GET(float, hipEventElapsedTime, stop, start) < 0);
  OK(hipEventDestroy(stop));
  OK(hipStreamSynchronize(other));
  CHECK(*order == 123);
  FAILS(hipErrorInvalidHandle, hipEventQuery(stop));
  OK(hipEventCreateWithFlags(&stop, hipEventDisableTiming));
  OK(hipEventRecord(stop));
  FAILS(hipErrorInvalidHandle, hipEventElapsedTime(&milliseconds, start, stop));
}

void values() {
  hipStream_t one = create(), other = create();
  int* words = pinned();
  OK(hipStreamWaitValue32(one, words, 0x50, hipStreamWaitValueEq, 0xf0));
  OK(hipStreamWriteValue64(one, words + 2, 1ull << 40, 0));
  OK(hipStreamWaitValue64(other, words + 2, 1ull << 39, hipStreamWaitValueGte));
  hipStreamBatchMemOpParams batch{};
  batch.writeValue = {hipStreamMemOpWriteValue32, words + 4, {9}};
  OK(hipStreamBatchMemOp(other, 1, &batch, 0));
  FAILS(hipErrorNotReady, hipStreamQuery(other));
  OK(hipStreamWriteValue32(create(), words, 0x5f, 0));
  OK(hipStreamSynchronize(other));
  CHECK(words[3] == 256 && words[4] == 9);
  INVALID(hipStreamWriteValue32(one, &batch, 0, 0));
}

__global__ void meet(int* arrived, int everyone) {
  atomicAdd(arrived, 1);
  while (atomicAdd(arrived, 0) < everyone) __builtin_amdgcn_s_sleep(1);
}

void many_streams() {
  std::vector<hipStream_t> streams(3000);
  for (auto& stream : streams) stream = create();
  int *arrived = pinned(), *flag = pinned();
  for (int i = 0; i < 12; i++) meet<<<1, 1, 0, streams[i]>>>(arrived, 12);
  OK(hipDeviceSynchronize());

  for (auto stream : streams) {
    OK(hipStreamWaitValue32(stream, flag, 1, hipStreamWaitValueEq));
    meet<<<1, 1, 0, stream>>>(arrived, 0);
  }
  int threads = 0;
  for (DIR* tasks = opendir("/proc/self/task"); readdir(tasks);) threads++;
  CHECK(threads < 300);
  OK(hipStreamWriteValue32(create(), flag, 1, 0));
  OK(hipDeviceSynchronize());
  CHECK(*arrived == 3012);
}

int main() {
  null_stream_rules();
  attributes();
  events();
  values();
  many_streams();
}
