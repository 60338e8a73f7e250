// Each kind of node is added with the value 1, changed to 2 in its graph, and changed to 3 in its executable.
#include <functional>

#include "graph.h"

__device__ int variable[4] = {0, 1, 2, 3};
constexpr auto D2D = hipMemcpyDeviceToDevice;
int *result, *values;
hipGraph_t graph;

// `observe` says which value the node has just used.
template <class Set, class SetExecutable>
void check(Node node, Set set, SetExecutable set_executable, std::function<int()> observe = [] { return fetch(result, 1)[0]; }) {
  auto outcome = [&](hipGraphExec_t executable) {
    OK(hipMemset(result, 0, 4));
    run(executable);
    return observe();
  };
  hipGraphExec_t executable = instantiate(graph);
  OK(set(node));
  CHECK(outcome(executable) == 1 && outcome(instantiate(graph)) == 2);
  OK(set_executable(executable, node));
  CHECK(outcome(executable) == 3);
  INVALID(set(GET(Node, hipGraphAddEmptyNode, graph, nullptr, 0)));
  graph = new_graph();
}

#define ADD(function, ...) GET(Node, function, graph, nullptr, 0, __VA_ARGS__)
#define SET(function, ...) [&](Node node) { return function(node, __VA_ARGS__); }
#define SET_EXECUTABLE(function, ...) [&](hipGraphExec_t executable, Node node) { return function(executable, node, __VA_ARGS__); }

template <class T, class Make> std::vector<T> three(Make make) { return {T{}, make(1), make(2), make(3)}; }

void kernels() {
  Node node = add_append(graph, result, 1), other = add_append(new_graph(), result, 1);
  check(node, SET(hipGraphKernelNodeSetParams, Append(result, 2).get()), SET_EXECUTABLE(hipGraphExecKernelNodeSetParams, Append(result, 3).get()));
  const auto parameters = ASK(hipKernelNodeParams, hipGraphKernelNodeGetParams, node);
  OK(hipGraphKernelNodeSetParams(node, &parameters));
  CHECK(parameters.func == (void*)append && *(int*)parameters.kernelParams[1] == 2);
  hipKernelNodeAttrValue value{};
  value.cooperative = 1;
  OK(hipGraphKernelNodeSetAttribute(node, hipKernelNodeAttributeCooperative, &value));
  OK(hipGraphKernelNodeCopyAttributes(node, other));
  CHECK(ASK(hipKernelNodeAttrValue, hipGraphKernelNodeGetAttribute, other, hipKernelNodeAttributeCooperative).cooperative == 1);
}

void copies() {
  Node in_place = GET(Node, hipGraphAddMemcpyNode1D, new_graph(), nullptr, 0, values, values, 4, D2D);
  INVALID(hipGraphMemcpyNodeSetParams1D(in_place, values, values, 4, D2D));
  check(ADD(hipGraphAddMemcpyNode1D, result, values + 1, 4, D2D), SET(hipGraphMemcpyNodeSetParams1D, result, values + 2, 4, D2D),
        SET_EXECUTABLE(hipGraphExecMemcpyNodeSetParams1D, result, values + 3, 4, D2D));
  check(ADD(hipGraphAddMemcpyNodeFromSymbol, result, variable, 4, 4, D2D), SET(hipGraphMemcpyNodeSetParamsFromSymbol, result, variable, 4, 8, D2D),
        SET_EXECUTABLE(hipGraphExecMemcpyNodeSetParamsFromSymbol, result, variable, 4, 12, D2D));
  check(ADD(hipGraphAddMemcpyNodeToSymbol, variable, values + 1, 4, 0, D2D), SET(hipGraphMemcpyNodeSetParamsToSymbol, variable, values + 2, 4, 0, D2D),
        SET_EXECUTABLE(hipGraphExecMemcpyNodeSetParamsToSymbol, variable, values + 3, 4, 0, D2D),
        [] { return GET(int, hipMemcpyFromSymbol, variable, 4); });
  hipGraph_t writing = new_graph();
  Node writer = GET(Node, hipGraphAddMemcpyNodeToSymbol, writing, nullptr, 0, variable, values, 4, 0, D2D);
  INVALID(hipGraphExecMemcpyNodeSetParamsToSymbol(instantiate(writing), writer, variable, values, 4, 0, hipMemcpyDeviceToHost));

  auto boxes = three<hipMemcpy3DParms>([](size_t value) {
    return hipMemcpy3DParms{nullptr, {0, value, 0}, {values, 4, 4, 4}, nullptr, {}, {result, 4, 4, 1}, {4, 1, 1}, D2D};
  });
  Node node = ADD(hipGraphAddMemcpyNode, &boxes[1]);
  check(node, SET(hipGraphMemcpyNodeSetParams, &boxes[2]), SET_EXECUTABLE(hipGraphExecMemcpyNodeSetParams, &boxes[3]));
  CHECK(ASK(hipMemcpy3DParms, hipGraphMemcpyNodeGetParams, node).srcPos.y == 2);

  hipCtx_t context = GET(hipCtx_t, hipCtxGetCurrent);
  auto driver = three<HIP_MEMCPY3D>([&](size_t value) {
    auto copy = ASK(HIP_MEMCPY3D, hipDrvGraphMemcpyNodeGetParams, node);
    copy.srcY = value;
    return copy;
  });
  check(ADD(hipDrvGraphAddMemcpyNode, &driver[1], context), SET(hipDrvGraphMemcpyNodeSetParams, &driver[2]),
        SET_EXECUTABLE(hipDrvGraphExecMemcpyNodeSetParams, &driver[3], context));
}

void sets() {
  auto plain = three<hipMemsetParams>([](unsigned value) { return hipMemsetParams{result, 4, 1, 0, value, 1}; });
  Node node = ADD(hipGraphAddMemsetNode, &plain[1]);
  check(node, SET(hipGraphMemsetNodeSetParams, &plain[2]), SET_EXECUTABLE(hipGraphExecMemsetNodeSetParams, &plain[3]));
  CHECK(ASK(hipMemsetParams, hipGraphMemsetNodeGetParams, node).value == 2);

  hipCtx_t context = GET(hipCtx_t, hipCtxGetCurrent);
  auto driver = three<HIP_MEMSET_NODE_PARAMS>([](unsigned value) { return HIP_MEMSET_NODE_PARAMS{result, 0, value, 2, 1, 1}; });
  check(ADD(hipDrvGraphAddMemsetNode, &driver[1], context), SET(hipGraphMemsetNodeSetParams, &plain[2]),
        SET_EXECUTABLE(hipDrvGraphExecMemsetNodeSetParams, &driver[3], context));

  hipGraphNodeParams any[4] = {};
  for (int value = 1; value < 4; value++) any[value].type = hipGraphNodeTypeMemset, any[value].memset = plain[value];
  check(ADD(hipGraphAddNode, &any[1]), SET(hipGraphNodeSetParams, &any[2]), SET_EXECUTABLE(hipGraphExecNodeSetParams, &any[3]));

  hipStreamBatchMemOpParams writes[4] = {};
  auto batches = three<hipBatchMemOpNodeParams>([&](unsigned value) {
    writes[value].writeValue = {hipStreamMemOpWriteValue32, result, {value}};
    return hipBatchMemOpNodeParams{context, 1, &writes[value], 0};
  });
  node = ADD(hipGraphAddBatchMemOpNode, &batches[1]);
  check(node, SET(hipGraphBatchMemOpNodeSetParams, &batches[2]), SET_EXECUTABLE(hipGraphExecBatchMemOpNodeSetParams, &batches[3]));
  CHECK(ASK(hipBatchMemOpNodeParams, hipGraphBatchMemOpNodeGetParams, node).paramArray->writeValue.value == 2);
}

void host_functions() {
  static intptr_t last;
  auto calls = three<hipHostNodeParams>([](intptr_t value) { return hipHostNodeParams{[](void* data) { last = intptr_t(data); }, (void*)value}; });
  Node node = ADD(hipGraphAddHostNode, &calls[1]);
  check(node, SET(hipGraphHostNodeSetParams, &calls[2]), SET_EXECUTABLE(hipGraphExecHostNodeSetParams, &calls[3]), [] { return int(last); });
  CHECK(ASK(hipHostNodeParams, hipGraphHostNodeGetParams, node).userData == (void*)2);
}

void events() {
  auto event = three<hipEvent_t>([](int) { return GET(hipEvent_t, hipEventCreate); });
  for (int value = 1; value < 4; value++) OK(hipEventRecord(event[value]));
  Node record = ADD(hipGraphAddEventRecordNode, event[1]);
  check(record, SET(hipGraphEventRecordNodeSetEvent, event[2]), SET_EXECUTABLE(hipGraphExecEventRecordNodeSetEvent, event[3]), [&] {
    int latest = 1;
    for (int value : {2, 3}) latest = GET(float, hipEventElapsedTime, event[latest], event[value]) > 0 ? value : latest;
    return latest;
  });
  CHECK(ASK(hipEvent_t, hipGraphEventRecordNodeGetEvent, record) == event[2]);

  Node wait = ADD(hipGraphAddEventWaitNode, event[1]);
  OK(hipGraphEventWaitNodeSetEvent(wait, event[2]));
  CHECK(ASK(hipEvent_t, hipGraphEventWaitNodeGetEvent, wait) == event[2]);
  hipGraphExec_t executable = instantiate(graph);
  hipStream_t side = GET(hipStream_t, hipStreamCreateWithFlags, hipStreamNonBlocking);
  Gate gate(side);
  OK(hipEventRecord(event[3], side));
  run(executable);
  OK(hipGraphExecEventWaitNodeSetEvent(executable, wait, event[3]));
  OK(hipGraphLaunch(executable, nullptr));
  FAILS(hipErrorNotReady, hipStreamQuery(nullptr));
  gate.open();
  OK(hipStreamSynchronize(nullptr));
}

int main() {
  result = on_device(Ints{0}), values = on_device(Ints{0, 1, 2, 3}), graph = new_graph();
  kernels();
  copies();
  sets();
  host_functions();
  events();
}
