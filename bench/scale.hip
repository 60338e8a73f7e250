// scale SUBJECT COUNT MODULE: uses so many of one kind of thing, and prints the CPU time and the memory that this added.
// MODULE is this file as a code object, with -DKERNELS=COUNT for the subject "kernels".
#include <hip/hip_runtime.h>
#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <future>
#include <map>
#include <string>
#include <utility>
#include <vector>

#define OK(call) \
  if (hipError_t error = (call)) std::fprintf(stderr, "%s: %s\n", #call, hipGetErrorName(error)), std::exit(1)

extern "C" __global__ void add_one(int* sum) {
  if (threadIdx.x == 0) atomicAdd(sum, 1);
}

#ifdef KERNELS
template <int Number>
__global__ void numbered(int* sum) {
  ++*sum;
}

template <int... Numbers>
void* instantiate(std::integer_sequence<int, Numbers...>) {
  static void (*all[])(int*) = {numbered<Numbers>...};
  return all;
}

void* all_kernels = instantiate(std::make_integer_sequence<int, KERNELS>());
#endif

// Each subject adds `count` to it.
int* sum;
int count;
const char* module_path;

hipModule_t load() {
  hipModule_t module;
  OK(hipModuleLoad(&module, module_path));
  return module;
}

void launch(hipModule_t module, const std::string& name) {
  hipFunction_t function;
  void* arguments[] = {&sum};
  OK(hipModuleGetFunction(&function, module, name.c_str()));
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
}

void kernels() {
  const hipModule_t module = load();
  for (int number = 0; number < count; number++) launch(module, "_Z8numberedILi" + std::to_string(number) + "EEvPi");
}

void modules() {
  std::vector<hipModule_t> modules(count);
  for (auto& module : modules) launch(module = load(), "add_one");
  OK(hipDeviceSynchronize());
  for (auto module : modules) OK(hipModuleUnload(module));
}

void streams() {
  std::vector<hipStream_t> streams(count);
  for (auto& stream : streams) OK(hipStreamCreate(&stream));
  for (auto stream : streams) add_one<<<1, 1, 0, stream>>>(sum);
  for (auto stream : streams) OK(hipStreamSynchronize(stream));
  for (auto stream : streams) OK(hipStreamDestroy(stream));
}

void events() {
  std::vector<hipEvent_t> events(count);
  hipStream_t streams[2];
  for (auto& stream : streams) OK(hipStreamCreate(&stream));
  for (auto& event : events) {
    OK(hipEventCreate(&event));
    add_one<<<1, 1, 0, streams[0]>>>(sum);
    OK(hipEventRecord(event, streams[0]));
    OK(hipStreamWaitEvent(streams[1], event, 0));
    std::swap(streams[0], streams[1]);
  }
  for (auto event : events) OK(hipEventDestroy(event));
}

void launches() {
  for (int number = 0; number < count; number++) add_one<<<1, 1>>>(sum);
}

// A quarter each: a chain, a fan that leaves its end, a chain joined by hipGraphAddDependencies, and a capture.
void graph_nodes() {
  hipGraph_t graph, captured;
  OK(hipGraphCreate(&graph, 0));
  void* arguments[] = {&sum};
  const hipKernelNodeParams kernel = {dim3(1), nullptr, (void*)add_one, dim3(1), arguments, 0};
  hipGraphNode_t last, node;
  OK(hipGraphAddEmptyNode(&last, graph, nullptr, 0));
  for (int number = 0; number < count / 4; number++, last = node)
    OK(hipGraphAddKernelNode(&node, graph, &last, 1, &kernel));
  for (int number = 0; number < count / 4; number++) OK(hipGraphAddKernelNode(&node, graph, &last, 1, &kernel));
  for (int number = 0; number < count / 4; number++, last = node) {
    OK(hipGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
    OK(hipGraphAddDependencies(graph, &last, &node, 1));
  }
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int number = 0; number < count / 4; number++) add_one<<<1, 1, 0, stream>>>(sum);
  OK(hipStreamEndCapture(stream, &captured));
  for (auto each : {graph, captured}) {
    hipGraphExec_t executable;
    hipGraphExecUpdateResult result;
    OK(hipGraphInstantiate(&executable, each, nullptr, nullptr, 0));
    OK(hipGraphExecUpdate(executable, each, &node, &result));
    OK(hipGraphLaunch(executable, stream));
    OK(hipGraphExecDestroy(executable));
    OK(hipGraphDestroy(each));
  }
}

// Twice as many nodes are joined to one, an edge at a time, and every other is destroyed again.
void graph_edits() {
  hipGraph_t graph;
  hipGraphNode_t join;
  OK(hipGraphCreate(&graph, 0));
  OK(hipGraphAddEmptyNode(&join, graph, nullptr, 0));
  void* arguments[] = {&sum};
  const hipKernelNodeParams kernel = {dim3(1), nullptr, (void*)add_one, dim3(1), arguments, 0};
  std::vector<hipGraphNode_t> nodes(2 * count);
  for (auto& node : nodes) {
    OK(hipGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
    OK(hipGraphAddDependencies(graph, &node, &join, 1));
  }
  for (int number = 0; number < count; number++) OK(hipGraphDestroyNode(nodes[2 * number]));
  hipGraphExec_t executable;
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  OK(hipGraphLaunch(executable, nullptr));
}

// A pool that keeps all it has grows, while it holds as many idle blocks that are too small.
void pool_blocks() {
  hipMemPool_t pool;
  uint64_t threshold = UINT64_MAX;
  OK(hipDeviceGetDefaultMemPool(&pool, 0));
  OK(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &threshold));
  std::vector<void*> buffers(count);
  for (int bytes : {100, 1000}) {
    for (auto& buffer : buffers) OK(hipMallocAsync(&buffer, bytes, nullptr));
    for (auto buffer : buffers) OK(hipFreeAsync(buffer, nullptr));
  }
  launches();
}

// Each stream waits for its own place in a first one, which is held up until all have been given their work.
void waiting_streams() {
  std::vector<hipStream_t> streams(count + 1);
  for (auto& stream : streams) OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  static std::promise<void> gate;
  OK(hipLaunchHostFunc(streams[count], [](void*) { gate.get_future().wait(); }, nullptr));
  hipEvent_t event;
  OK(hipEventCreate(&event));
  for (int number = 0; number < count; number++) {
    OK(hipEventRecord(event, streams[count]));
    OK(hipStreamWaitEvent(streams[number], event, 0));
    add_one<<<1, 1, 0, streams[number]>>>(sum);
  }
  gate.set_value();
}

// Half from hipMalloc and half from a pool. Holes are made and filled again before any is used.
void allocations() {
  std::vector<int*> buffers(count);
  const auto allocate = [&](int number, int bytes) {
    OK(number % 2 ? hipMalloc(&buffers[number], bytes) : hipMallocAsync((void**)&buffers[number], bytes, nullptr));
  };
  const auto release = [&](int number) {
    OK(number % 2 ? hipFree(buffers[number]) : hipFreeAsync(buffers[number], nullptr));
  };
  for (int number = 0; number < count; number++) allocate(number, 4 + number % 7 * 300);
  for (int number = 0; number < count; number += 3) release(number);
  for (int number = 0; number < count; number += 3) allocate(number, 4 + number % 11 * 900);
  for (int* buffer : buffers) {
    OK(hipMemcpyAsync(buffer, sum, sizeof *sum, hipMemcpyDefault));
    add_one<<<1, 1>>>(buffer);
    OK(hipMemcpyAsync(sum, buffer, sizeof *sum, hipMemcpyDefault));
  }
  for (int number = 0; number < count; number++) release(number);
}

void blocks() { add_one<<<count, 64>>>(sum); }

// In seconds and kilobytes.
std::pair<double, long> usage() {
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) { return time.tv_sec + time.tv_usec * 1e-6; };
  return {seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss};
}

int main(int, char** words) {
  const std::map<std::string, void (*)()> subjects = {
      {"kernels", kernels},
      {"modules", modules},
      {"streams", streams},
      {"waiting-streams", waiting_streams},
      {"events", events},
      {"launches", launches},
      {"graph-nodes", graph_nodes},
      {"graph-edits", graph_edits},
      {"allocations", allocations},
      {"pool-blocks", pool_blocks},
      {"blocks", blocks},
  };
  count = std::atoi(words[2]), module_path = words[3];
  OK(hipMallocManaged(&sum, sizeof *sum));
  add_one<<<1, 1>>>(sum);
  OK(hipDeviceSynchronize());
  *sum = 0;
  const auto before = usage();
  subjects.at(words[1])();
  OK(hipDeviceSynchronize());
  const auto after = usage();
  std::printf("%.4f %ld\n", after.first - before.first, after.second - before.second);
  return *sum != count;
}
