// Usage: stress CODE_OBJECT SECONDS. 32 threads mix streams, launches, allocation, graphs and module loads.
#include <unistd.h>

#include <atomic>
#include <random>
#include <thread>

#include "check.h"

constexpr long WARMING_ROUNDS = 64;

std::atomic<bool> running{true};
std::atomic<long> rounds;

__global__ void add(int* values, int count, int amount) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] += amount;
}

void use_module(const char* path, hipStream_t stream, int* out) {
  hipModule_t module = GET(hipModule_t, hipModuleLoad, path);
  char step = 3;
  void* arguments[] = {&out, &step};
  OK(hipModuleLaunchKernel(GET(hipFunction_t, hipModuleGetFunction, module, "count"), 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
  OK(hipModuleUnload(module));
  OK(hipStreamSynchronize(stream));
  CHECK(out[0] == 8 && out[1] == 6);
}

void work(int seed, const char* path) {
  std::mt19937 random(seed);
  int* out = pinned();
  for (; running; rounds++) {
    OK(hipSetDevice(random() % 2));
    hipStream_t first = GET(hipStream_t, hipStreamCreateWithFlags, random() % 2);
    hipStream_t choices[] = {nullptr, hipStreamPerThread, first}, second = choices[random() % 3];
    hipEvent_t event = GET(hipEvent_t, hipEventCreate);
    const int count = 4 + random() % 3000, amount = random() % 1000, is_pooled = random() % 2;
    const size_t bytes = count * sizeof(int) + (random() % 16 ? 0 : random() % (4 << 20));
    int* values = is_pooled ? GET(int*, hipMallocAsync, bytes, first) : GET(int*, hipMalloc, bytes);
    OK(hipMemcpyAsync(values, Ints(count, seed).data(), count * sizeof(int), hipMemcpyHostToDevice, first));
    add<<<count / 256 + 1, 256, 0, first>>>(values, count, amount);
    OK(hipEventRecord(event, first));
    OK(hipStreamWaitEvent(second, event));

    void* arguments[] = {&values, (void*)&count, (void*)&amount};
    const hipKernelNodeParams parameters{256, nullptr, (void*)add, unsigned(count / 256 + 1), arguments, 0};
    hipGraph_t graph = GET(hipGraph_t, hipGraphCreate, 0);
    GET(hipGraphNode_t, hipGraphAddKernelNode, graph, nullptr, 0, &parameters);
    hipGraphExec_t executable = GET(hipGraphExec_t, hipGraphInstantiateWithFlags, graph, 0);
    OK(hipGraphLaunch(executable, second));
    OK(hipGraphExecDestroy(executable));
    OK(hipGraphDestroy(graph));

    Ints back(count);
    OK(hipMemcpyWithStream(back.data(), values, count * sizeof(int), hipMemcpyDeviceToHost, second));
    CHECK(back == Ints(count, seed + 2 * amount));
    if (random() % 4 == 0) use_module(path, first, out);
    OK(is_pooled ? hipFreeAsync(values, second) : hipFree(values));
    OK(hipEventDestroy(event));
    OK(hipStreamDestroy(first));
  }
}

// The most that is resident over some time.
long peak_mebibytes(double seconds) {
  long peak = 0, size, resident;
  using Clock = std::chrono::steady_clock;
  for (const auto end = Clock::now() + std::chrono::duration<double>(seconds); Clock::now() < end; usleep(100000)) {
    FILE* file = fopen("/proc/self/statm", "r");
    CHECK(fscanf(file, "%ld %ld", &size, &resident) == 2 && !fclose(file));
    peak = std::max(peak, resident * getpagesize() >> 20);
  }
  return peak;
}

int main(int, char** arguments) {
  std::vector<std::thread> threads;
  for (int seed = 0; seed < 32; seed++) threads.emplace_back(work, seed, arguments[1]);
  // What the first rounds set up is no leak, and on a busy machine they take longer than the first half.
  while (rounds < WARMING_ROUNDS) usleep(1000);
  const double half = atof(arguments[2]) / 2;
  const long early = peak_mebibytes(half), late = peak_mebibytes(half);
  running = false;
  for (auto& thread : threads) thread.join();
  printf("%ld rounds; at most %ld MiB in the first half and %ld MiB in the second\n", rounds.load(), early, late);
  fflush(stdout);
  CHECK(rounds >= WARMING_ROUNDS + 32 && late < early + 48);
}
