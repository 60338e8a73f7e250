// A graph's structure, its executables, and what it owns.
#include <unistd.h>

#include "graph.h"

int* order;

int digits(hipGraphExec_t executable) {
  *order = 0;
  run(executable);
  return *order;
}

void structure(const char* dot_file) {
  hipGraph_t graph = new_graph(), inner = new_graph();
  Node c = add_append(graph, order, 3), a = add_append(graph, order, 1), b = add_append(graph, order, 2, {a});
  OK(hipGraphAddDependencies(graph, &b, &c, 1));
  INVALID(hipGraphAddDependencies(graph, &b, &c, 1));
  Node fourth = add_append(inner, order, 4);
  Node child = GET(Node, hipGraphAddChildGraphNode, graph, &c, 1, inner), from[4], to[4];
  add_append(inner, order, 9, {fourth});  // the node has a copy
  hipGraph_t copy = ASK(hipGraph_t, hipGraphChildGraphNodeGetGraph, child);
  size_t count = 1;
  OK(hipGraphGetNodes(copy, from, &count));
  add_append(copy, order, 5, {from[0]});
  Node empty = GET(Node, hipGraphAddEmptyNode, graph, &child, 1);
  hipGraphExec_t executable = instantiate(graph);
  CHECK(digits(executable) == 12345 && ASK(hipGraphNodeType, hipGraphNodeGetType, empty) == hipGraphNodeTypeEmpty);
  OK(hipGraphDebugDotPrint(graph, dot_file, hipGraphDebugDotFlagsVerbose));
  FAILS(hipErrorOperatingSystem, hipGraphDebugDotPrint(graph, "", 0));
  INVALID(hipGraphDebugDotPrint(graph, nullptr, 0));

  count = 4;
  OK(hipGraphGetRootNodes(graph, from, &count));
  CHECK(count == 1 && from[0] == a && from[1] == nullptr);
  OK(hipGraphNodeGetDependencies(b, from, &count));
  OK(hipGraphNodeGetDependentNodes(b, to, &count));
  CHECK(from[0] == a && to[0] == c && ASK(size_t, hipGraphGetEdges, graph, nullptr, nullptr) == 4);

  hipGraph_t clone = GET(hipGraph_t, hipGraphClone, graph);
  OK(hipGraphDestroyNode(GET(Node, hipGraphNodeFindInClone, child, clone)));
  hipGraphExec_t pruned = instantiate(clone);
  CHECK(digits(pruned) == 123 && count_nodes(graph) == 5);
  Node destroyed = GET(Node, hipGraphNodeFindInClone, a, clone);
  OK(hipGraphDestroyNode(destroyed));
  INVALID(hipGraphNodeSetEnabled(pruned, destroyed, 0));
  OK(hipGraphAddDependencies(graph, &c, &a, 1));
  INVALID(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  OK(hipGraphRemoveDependencies(graph, &b, &c, 1));
  CHECK(digits(instantiate(graph)) / 10000 == 3);

  OK(hipGraphExecChildGraphNodeSetParams(executable, child, inner));
  OK(hipGraphNodeSetEnabled(executable, b, 0));
  CHECK(ASK(unsigned, hipGraphNodeGetEnabled, executable, b) == 0);
  OK(hipGraphDestroy(graph));
  CHECK(digits(executable) == 1349);
  INVALID(hipGraphDestroyNode(a));
  FAILS(hipErrorIllegalState, hipGraphDestroy(graph));
  OK(hipGraphExecDestroy(executable));
  INVALID(hipGraphLaunch(executable, nullptr));
}

void update() {
  hipGraph_t old = new_graph(), fresh = new_graph();
  add_append(old, order, 2, {add_append(old, order, 1)});
  hipGraphInstantiateParams parameters{nullptr, hipGraphInstantiateFlagUpload};
  hipGraphExec_t executable = GET(hipGraphExec_t, hipGraphInstantiateWithParams, old, &parameters);
  CHECK(ASK(unsigned long long, hipGraphExecGetFlags, executable) == hipGraphInstantiateFlagUpload);
  OK(hipGraphUpload(executable, nullptr));
  hipGraphExec_t refused;
  parameters.flags |= hipGraphInstantiateFlagUseNodePriority;
  INVALID(hipGraphInstantiateWithParams(&refused, old, &parameters));
  CHECK(parameters.result_out == hipGraphInstantiateError);
  Node first = add_append(fresh, order, 3), blamed;
  hipGraphExecUpdateResult result;
  FAILS(hipErrorGraphExecUpdateFailure, hipGraphExecUpdate(executable, fresh, &blamed, &result));
  CHECK(result == hipGraphExecUpdateErrorTopologyChanged);
  Node empty = GET(Node, hipGraphAddEmptyNode, fresh, &first, 1);
  FAILS(hipErrorGraphExecUpdateFailure, hipGraphExecUpdate(executable, fresh, &blamed, &result));
  CHECK(result == hipGraphExecUpdateErrorNodeTypeChanged && blamed == empty);
  CHECK(digits(executable) == 32);  // the node before it has changed
  OK(hipGraphDestroyNode(empty));
  add_append(fresh, order, 4, {first});
  OK(hipGraphExecUpdate(executable, fresh, &blamed, &result));
  CHECK(digits(executable) == 34);
}

void memory() {
  auto bytes = [](hipGraphMemAttributeType attribute) { return ASK(uint64_t, hipDeviceGetGraphMemAttribute, 0, attribute); };
  hipGraph_t allocating = new_graph(), freeing = new_graph(), clone;
  hipMemAccessDesc access{{hipMemLocationTypeDevice, 0}, hipMemAccessFlagsProtReadWrite};
  hipMemAllocNodeParams parameters{{hipMemAllocationTypePinned, hipMemHandleTypeNone, access.location}, &access, 1, 4096};
  Node allocate = GET(Node, hipGraphAddMemAllocNode, allocating, nullptr, 0, &parameters), again;
  int* word = (int*)parameters.dptr;
  auto kept = ASK(hipMemAllocNodeParams, hipGraphMemAllocNodeGetParams, allocate);
  CHECK(kept.dptr == word && kept.accessDescs == &access && kept.accessDescCount == 1);
  GET(Node, hipGraphAddMemcpyNode1D, allocating, &allocate, 1, word, order, 4, hipMemcpyDefault);
  CHECK(ASK(void*, hipGraphMemFreeNodeGetParams, GET(Node, hipGraphAddMemFreeNode, freeing, nullptr, 0, word)) == word);
  INVALID(hipDrvGraphAddMemFreeNode(&again, freeing, nullptr, 0, word));
  FAILS(hipErrorNotSupported, hipGraphClone(&clone, allocating));
  *order = 77;
  hipGraphExec_t executable = instantiate(allocating);
  run(executable);
  CHECK(fetch(word, 1)[0] == 77 && bytes(hipGraphMemAttrUsedMemCurrent) == 4096);
  INVALID(hipGraphLaunch(executable, nullptr));
  run(instantiate(freeing));
  INVALID(hipFree(word));
  run(executable);
  OK(hipFree(word));
  CHECK(bytes(hipGraphMemAttrUsedMemCurrent) == 0 && bytes(hipGraphMemAttrReservedMemCurrent) == 4096);
  OK(hipDeviceGraphMemTrim(0));
  uint64_t zero = 0;
  OK(hipDeviceSetGraphMemAttribute(0, hipGraphMemAttrUsedMemHigh, &zero));
  INVALID(hipDeviceSetGraphMemAttribute(0, hipGraphMemAttrUsedMemCurrent, (void*)-1));
  CHECK(bytes(hipGraphMemAttrReservedMemCurrent) == 0 && bytes(hipGraphMemAttrUsedMemHigh) == 0);
}

void freeing_on_launch() {
  hipGraph_t graph = new_graph();
  hipMemAllocNodeParams parameters{{hipMemAllocationTypePinned, hipMemHandleTypeNone, {hipMemLocationTypeDevice, 0}}, nullptr, 0, 4096};
  GET(Node, hipGraphAddMemAllocNode, graph, nullptr, 0, &parameters);
  auto executable = GET(hipGraphExec_t, hipGraphInstantiateWithFlags, graph, hipGraphInstantiateFlagAutoFreeOnLaunch);
  run(executable), run(executable);
  CHECK(ASK(uint64_t, hipDeviceGetGraphMemAttribute, 0, hipGraphMemAttrUsedMemCurrent) == 4096);
}

void user_objects() {
  int destroyed = 0;
  auto object = GET(hipUserObject_t, hipUserObjectCreate, &destroyed, [](void* count) { ++*(int*)count; }, 1, hipUserObjectNoDestructorSync);
  hipGraph_t graph = new_graph();
  add_append(graph, order, 1);
  OK(hipUserObjectRetain(object, 2));
  OK(hipGraphRetainUserObject(graph, object, 2, hipGraphUserObjectMove));
  OK(hipUserObjectRelease(object, 1));
  hipGraphExec_t executable = instantiate(graph);
  OK(hipGraphReleaseUserObject(graph, object, 2));
  Gate gate(nullptr);
  OK(hipGraphLaunch(executable, nullptr));
  OK(hipGraphExecDestroy(executable));
  CHECK(destroyed == 0);
  gate.open();
  OK(hipDeviceSynchronize());
  CHECK(destroyed == 1);
}

void a_copy_to_pageable_memory_ends_before_the_launch_returns() {
  hipGraph_t graph = new_graph();
  hipHostNodeParams dawdle{[](void*) { usleep(50'000), *order = 9; }};
  Node first = GET(Node, hipGraphAddHostNode, graph, nullptr, 0, &dawdle);
  int pageable = 0;
  GET(Node, hipGraphAddMemcpyNode1D, graph, &first, 1, &pageable, order, 4, hipMemcpyDefault);
  OK(hipGraphLaunch(instantiate(graph), nullptr));
  CHECK(pageable == 9);
}

int main(int, char** arguments) {
  order = pinned();
  structure(arguments[1]);
  update();
  memory();
  freeing_on_launch();
  user_objects();
  a_copy_to_pageable_memory_ends_before_the_launch_returns();
}
