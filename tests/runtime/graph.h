// For tests of graphs.
#pragma once
#include "check.h"

using Node = hipGraphNode_t;

inline hipGraph_t new_graph() { return GET(hipGraph_t, hipGraphCreate, 0); }
inline hipGraphExec_t instantiate(hipGraph_t graph) { return GET(hipGraphExec_t, hipGraphInstantiate, graph, nullptr, nullptr, 0); }
inline size_t count_nodes(hipGraph_t graph) { return ASK(size_t, hipGraphGetNodes, graph, nullptr); }

inline void run(hipGraphExec_t executable) {
  OK(hipGraphLaunch(executable, nullptr));
  OK(hipStreamSynchronize(nullptr));
}

// The parameters of a node that launches `append`.
struct Append : hipKernelNodeParams {
  int* number;
  int digit;
  void* arguments[2] = {&number, &digit};
  Append(int* number, int digit) : hipKernelNodeParams{1, nullptr, (void*)append, 1, arguments, 0}, number(number), digit(digit) {}
  const hipKernelNodeParams* get() const { return this; }
};

inline Node add_append(hipGraph_t graph, int* number, int digit, std::vector<Node> after = {}) {
  return GET(Node, hipGraphAddKernelNode, graph, after.data(), after.size(), Append(number, digit).get());
}
