// Built for per-thread default streams: null is a stream of each thread's own.
#include <thread>

#include "check.h"

int main() {
  int *order = pinned(), digit = 1;
  void* arguments[] = {&order, &digit};
  hipEvent_t event = GET(hipEvent_t, hipEventCreate);
  Gate gate(nullptr);
  append<<<1, 1>>>(order, 2);
  OK(hipEventRecord(event));
  FAILS(hipErrorNotReady, hipStreamQuery(nullptr));
  std::thread([&] {
    OK(hipLaunchCooperativeKernel((void*)append, 1, 1, arguments, 0, nullptr));
    OK(hipStreamSynchronize(nullptr));
    OK(hipStreamWaitEvent(nullptr, event, 0));
    OK(hipLaunchHostFunc(nullptr, [](void* order) { *(int*)order *= 10; }, order));
    OK(hipStreamAddCallback(nullptr, [](hipStream_t, hipError_t, void* order) { *(int*)order += 3; }, order, 0));
  }).join();
  gate.open();
  OK(hipDeviceSynchronize());
  CHECK(*order == 123 && ASK(unsigned, hipStreamGetFlags, nullptr) == 0 && ASK(int, hipStreamGetPriority, nullptr) == 0);

  OK(hipStreamBeginCapture(nullptr, hipStreamCaptureModeGlobal));
  append<<<1, 1>>>(order, 4);
  hipStreamCaptureStatus status;
  unsigned long long id;
  size_t count;
  OK(hipStreamGetCaptureInfo_v2(nullptr, &status, &id, nullptr, nullptr, &count));
  CHECK(count == 1 && ASK(unsigned long long, hipStreamGetCaptureInfo, nullptr, &status) == id);
  CHECK(ASK(hipStreamCaptureStatus, hipStreamIsCapturing, nullptr) == hipStreamCaptureStatusActive);
  hipGraph_t graph = ASK(hipGraph_t, hipStreamEndCapture, nullptr);
  OK(hipGraphLaunch(GET(hipGraphExec_t, hipGraphInstantiateWithFlags, graph, 0), nullptr));
  OK(hipStreamSynchronize(nullptr));
  CHECK(*order == 1234);
}
