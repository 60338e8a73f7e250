// Capturing streams: forks and joins, the modes, and what ruins a capture.
#include <thread>

#include "graph.h"

hipStream_t origin, side;
hipEvent_t event;
int* order;

hipStreamCaptureStatus status(hipStream_t stream) { return ASK(hipStreamCaptureStatus, hipStreamIsCapturing, stream); }

void follow(hipStream_t leader, hipStream_t follower) {
  OK(hipEventRecord(event, leader));
  OK(hipStreamWaitEvent(follower, event));
}

void fork_and_join() {
  int source = 0, seen = 0;
  OK(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
  int* scratch = GET(int*, hipMallocAsync, 4, origin);
  OK(hipMemcpyAsync(scratch, &source, 4, hipMemcpyHostToDevice, origin));
  follow(origin, side);
  append<<<1, 1, 0, side>>>(scratch, 2);
  OK(hipMemsetAsync(order, 0, 4, origin));
  follow(side, origin);
  hipStreamCaptureStatus state;
  unsigned long long id;
  const Node* tail;
  size_t count;
  OK(hipStreamGetCaptureInfo_v2(origin, &state, &id, nullptr, &tail, &count));
  CHECK(count == 2 && ASK(hipGraphNodeType, hipGraphNodeGetType, tail[1]) == hipGraphNodeTypeKernel);
  CHECK(ASK(unsigned long long, hipStreamGetCaptureInfo, side, &state) == id);
  OK(hipMemcpyAsync(&seen, scratch, 4, hipMemcpyDeviceToHost, origin));
  OK(hipFreeAsync(scratch, origin));
  hipGraph_t graph;
  FAILS(hipErrorStreamCaptureUnmatched, hipStreamEndCapture(side, &graph));
  OK(hipStreamEndCapture(origin, &graph));
  CHECK(count_nodes(graph) == 6 && seen == 0 && status(side) == hipStreamCaptureStatusNone);
  hipGraphExec_t executable = instantiate(graph);
  for (source = 1; source < 3; source++) {
    run(executable);
    CHECK(seen == source * 10 + 2);
  }
}

void into_a_graph() {
  hipGraph_t graph = new_graph();
  Node first = add_append(graph, order, 1);
  OK(hipStreamBeginCaptureToGraph(origin, graph, &first, nullptr, 1, hipStreamCaptureModeGlobal));
  Node second = add_append(graph, order, 2, {first});
  OK(hipStreamUpdateCaptureDependencies(origin, &second, 1, hipStreamSetCaptureDependencies));
  append<<<1, 1, 0, origin>>>(order, 3);
  CHECK(ASK(hipGraph_t, hipStreamEndCapture, origin) == graph);
  *order = 0;
  run(instantiate(graph));
  CHECK(*order == 123 && ASK(size_t, hipGraphGetEdges, graph, nullptr, nullptr) == 2);
}

template <class Mistake> void ruined_by(hipError_t error, Mistake mistake) {
  hipGraph_t graph;
  OK(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
  FAILS(error, mistake());
  CHECK(status(origin) == hipStreamCaptureStatusInvalidated);
  FAILS(hipErrorStreamCaptureInvalidated, hipMemsetAsync(order, 0, 4, origin));
  FAILS(hipErrorStreamCaptureInvalidated, hipStreamEndCapture(origin, &graph));
}

hipError_t allocate_elsewhere(hipStreamCaptureMode mode) {
  hipError_t outcome;
  void* memory;
  std::thread([&] { OK(hipThreadExchangeStreamCaptureMode(&mode)), outcome = hipMalloc(&memory, 1); }).join();
  return outcome;
}

void mistakes() {
  hipGraph_t graph;
  ruined_by(hipErrorStreamCaptureUnsupported, [] { return hipStreamSynchronize(origin); });
  ruined_by(hipErrorStreamCaptureUnsupported, [] { return hipDeviceSynchronize(); });
  ruined_by(hipErrorStreamCaptureUnsupported, [] { return allocate_elsewhere(hipStreamCaptureModeGlobal); });
  ruined_by(hipErrorStreamCaptureImplicit, [] { return hipMemset(order, 0, 4); });
  ruined_by(hipErrorCapturedEvent, [] { return OK(hipEventRecord(event, origin)), hipEventQuery(event); });
  FAILS(hipErrorStreamCaptureUnsupported, hipStreamBeginCapture(nullptr, hipStreamCaptureModeGlobal));
  FAILS(hipErrorIllegalState, hipStreamEndCapture(origin, &graph));

  OK(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
  OK(allocate_elsewhere(hipStreamCaptureModeThreadLocal));
  std::thread([&] { FAILS(hipErrorStreamCaptureWrongThread, hipStreamEndCapture(origin, &graph)); }).join();
  follow(origin, side);
  append<<<1, 1, 0, side>>>(order, 1);
  FAILS(hipErrorStreamCaptureUnjoined, hipStreamEndCapture(origin, &graph));

  OK(hipStreamBeginCapture(origin, hipStreamCaptureModeRelaxed));
  OK(hipFree(GET(void*, hipMalloc, 1)));
  OK(hipStreamDestroy(origin));
  OK(hipDeviceSynchronize());
}

int main() {
  OK(hipStreamCreate(&origin));
  OK(hipStreamCreate(&side));
  OK(hipEventCreate(&event));
  order = pinned();
  fork_and_join();
  into_a_graph();
  mistakes();
}
