// Launches a graph of three kernels, and changes it now and then. The stand-in driver says what it is given.
#include "../runtime/check.h"

__global__ void mark(int* out) { *out = 1; }
__global__ void clear(int* out) { *out = 0; }

int main() {
  int* out = GET(int*, hipMalloc, 4);
  void* arguments[] = {&out};
  const auto of = [&](void (*kernel)(int*), unsigned blocks) {
    return hipKernelNodeParams{dim3(1), nullptr, (void*)kernel, dim3(blocks), arguments, 0};
  };
  // Their code is loaded by the time of the graph.
  mark<<<9, 1>>>(out), clear<<<9, 1>>>(out);
  OK(hipDeviceSynchronize());

  const hipGraph_t graph = GET(hipGraph_t, hipGraphCreate, 0);
  hipGraphNode_t nodes[3];
  for (int index = 0; index < 3; index++) {
    const hipKernelNodeParams parameters = of(mark, index + 1);
    OK(hipGraphAddKernelNode(&nodes[index], graph, index ? &nodes[index - 1] : nullptr, index > 0, &parameters));
  }
  const hipGraphExec_t executable = GET(hipGraphExec_t, hipGraphInstantiate, graph, nullptr, nullptr, 0);
  const auto launch = [&](int times) {
    while (times--) OK(hipGraphLaunch(executable, nullptr)), OK(hipDeviceSynchronize());
  };
  const auto change = [&](hipKernelNodeParams parameters) {
    OK(hipGraphExecKernelNodeSetParams(executable, nodes[1], &parameters));
  };
  launch(3);
  change(of(mark, 7)), launch(2);
  change(of(clear, 8)), launch(2);
  OK(hipGraphExecDestroy(executable));
}
