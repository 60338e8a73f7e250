// Graphs that are launched again and again, which a card is given whole. Each change must reach the next launch.
#include "../runtime/check.h"

constexpr int COUNT = 1000, NODES = 12, ROUNDS = 4;

__device__ int offset = 1;

// The result depends on the order of the launches, and on every argument and the grid of each.
__global__ void mix(unsigned* values, unsigned factor) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < COUNT) values[at] = values[at] * factor + offset;
}

// It is translated again for a pointer that is less well aligned.
__global__ void swap_pairs(unsigned* values, unsigned) {
  struct Pair { unsigned first, second; } &pair = ((Pair*)values)[threadIdx.x];
  if (blockIdx.x == 0) pair = {pair.second, pair.first};
}

__global__ void insist(const int* wanted) {
  if (!*wanted) __builtin_trap();
}

struct Node {
  bool swaps;
  int start;
  unsigned factor, blocks;
  bool is_enabled = true;
  hipGraphNode_t handle;
};

struct Chain {
  std::vector<unsigned> expected = std::vector<unsigned>(COUNT + 1, 1);
  unsigned* values = on_device(expected);
  std::vector<Node> nodes;
  hipGraph_t graph = GET(hipGraph_t, hipGraphCreate, 0);
  hipGraphExec_t executable;

  template <class Use> void describe(Node& node, Use use) {
    unsigned* start = values + node.start;
    void* arguments[] = {&start, &node.factor};
    use(hipKernelNodeParams{dim3(64), nullptr, (void*)(node.swaps ? swap_pairs : mix), dim3(node.blocks), arguments, 0});
  }

  Chain() {
    for (unsigned index = 0; index < NODES; index++) {
      Node node{index % 3 == 2, 0, 2 * index + 3, 16};
      describe(node, [&](hipKernelNodeParams parameters) {
        OK(hipGraphAddKernelNode(&node.handle, graph, index ? &nodes.back().handle : nullptr, index > 0, &parameters));
      });
      nodes.push_back(node);
    }
    executable = GET(hipGraphExec_t, hipGraphInstantiate, graph, nullptr, nullptr, 0);
  }

  template <class Change> void change(int index, Change apply) {
    apply(nodes[index]);
    describe(nodes[index], [&](hipKernelNodeParams parameters) {
      OK(hipGraphExecKernelNodeSetParams(executable, nodes[index].handle, &parameters));
    });
    OK(hipGraphNodeSetEnabled(executable, nodes[index].handle, nodes[index].is_enabled));
  }

  void launch(hipStream_t stream, int times = ROUNDS) {
    for (int round = 0; round < times; round++) {
      OK(hipGraphLaunch(executable, stream));
      for (const Node& node : nodes) {
        unsigned* start = expected.data() + node.start;
        if (!node.is_enabled) continue;
        for (int at = 0; at < 64 && node.swaps; at++) std::swap(start[2 * at], start[2 * at + 1]);
        for (unsigned at = 0; at < std::min<unsigned>(COUNT, 64 * node.blocks) && !node.swaps; at++)
          start[at] = start[at] * node.factor + 1;
      }
    }
  }

  void check() {
    OK(hipDeviceSynchronize());
    CHECK(fetch(values, expected.size()) == expected);
  }
};

static void changes_reach_the_next_launch(hipStream_t stream, hipStream_t other) {
  Chain chain;
  chain.launch(stream), chain.check();
  // Earlier launches are still on their way during each change.
  for (unsigned round = 0; round < 20; round++) {
    chain.change(round % NODES, [&](Node& node) { node.factor += 2, node.blocks = 1 + round % 16; });
    chain.launch(round % 5 ? stream : other, 1);
  }
  chain.check();
  chain.change(4, [](Node& node) { node.is_enabled = false; }), chain.launch(stream), chain.check();
  chain.change(4, [](Node& node) { node.is_enabled = true; }), chain.launch(stream), chain.check();
  chain.change(5, [](Node& node) { node.start = 1; }), chain.launch(stream), chain.check();
  chain.change(6, [](Node& node) { node.swaps = true; }), chain.launch(stream), chain.check();
  chain.launch(stream, 200);
  OK(hipGraphExecDestroy(chain.executable));
  chain.check();
}

static void no_launch_waits_for_the_card(hipStream_t stream) {
  Chain chain;
  chain.launch(stream, 1), chain.check();
  for (int time = 0; time < 2; time++) {
    Gate gate(stream);
    chain.launch(stream);
    chain.change(0, [](Node& node) { node.factor += 2; }), chain.launch(stream);
    gate.open();
    chain.check();
    chain.launch(stream), chain.check();
  }
}

template <class Work> static hipGraphExec_t captured(hipStream_t stream, Work work) {
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  work();
  return GET(hipGraphExec_t, hipGraphInstantiate, ASK(hipGraph_t, hipStreamEndCapture, stream), nullptr, nullptr, 0);
}

static void kernels_may_wait_and_other_nodes_keep_their_places(hipStream_t stream) {
  int *number = pinned(), *copy = pinned(), *flag = pinned();
  const hipGraphExec_t executable = captured(stream, [&] {
    OK(hipMemsetAsync(number, 0, sizeof(int), stream));
    append<<<1, 1, 0, stream>>>(number, 1), await<<<1, 1, 0, stream>>>(flag), append<<<1, 1, 0, stream>>>(number, 2);
    OK(hipMemcpyAsync(copy, number, sizeof(int), hipMemcpyDefault, stream));
    append<<<1, 1, 0, stream>>>(copy, 3), append<<<1, 1, 0, stream>>>(copy, 4);
  });
  for (int round = 0; round < 2 * ROUNDS; round++) {
    *flag = *copy = 0;
    OK(hipGraphLaunch(executable, stream));
    OK(hipGraphLaunch(executable, stream));
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    OK(hipStreamSynchronize(stream));
    CHECK(*copy == 1234);
  }
}

static void a_fault_is_found(hipStream_t stream) {
  int *number = pinned(), *yes = pinned(1), *wanted = pinned(1);
  const auto insisting = [&](int* on) {
    return captured(stream, [&] { append<<<1, 1, 0, stream>>>(number, 0), insist<<<1, 1, 0, stream>>>(on); });
  };
  const hipGraphExec_t sound = insisting(yes), failing = insisting(wanted);
  for (int round = 0; round <= ROUNDS; round++) {
    *wanted = round < ROUNDS;
    OK(hipGraphLaunch(sound, stream));
    OK(hipGraphLaunch(failing, stream));
    FAILS(*wanted ? hipSuccess : hipErrorLaunchFailure, hipStreamSynchronize(stream));
  }
}

int main(int count, char**) {
  const hipStream_t stream = GET(hipStream_t, hipStreamCreate), other = GET(hipStream_t, hipStreamCreate);
  if (count > 1) return a_fault_is_found(stream), puts("found"), 0;
  changes_reach_the_next_launch(stream, other);
  no_launch_waits_for_the_card(stream);
  kernels_may_wait_and_other_nodes_keep_their_places(stream);
}
