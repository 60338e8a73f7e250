// Built with ThreadSanitizer. Its threads and host functions share data, ordered only by HIP. With an argument it races.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

using Handle = void*;

extern "C" {
void launch_add(int* cells, int count, int value, Handle stream);
int hipMalloc(int**, size_t), hipHostMalloc(int**, size_t, unsigned), hipFree(void*), hipHostFree(void*);
int hipMemcpyAsync(void*, const void*, size_t, int, Handle), hipMemsetAsync(void*, int, size_t, Handle);
int hipStreamCreate(Handle*), hipStreamQuery(Handle), hipStreamSynchronize(Handle), hipDeviceSynchronize();
int hipEventCreate(Handle*), hipEventRecord(Handle, Handle), hipEventQuery(Handle), hipEventSynchronize(Handle);
int hipLaunchHostFunc(Handle, void (*)(void*), void*);
}

#define CHECK(holds) ((holds) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), abort()))
#define OK(call) CHECK((call) == 0)

void increment(void* number) { ++*static_cast<int*>(number); }

void work() {
  const int count = 3 << 20, device_to_host = 2, anywhere = 4;
  Handle stream, event;
  OK(hipStreamCreate(&stream));
  OK(hipEventCreate(&event));
  for (int round = 0; round < 5; round++) {
    int *device, *pinned, number = round;
    OK(hipMalloc(&device, 4 * count));
    OK(hipHostMalloc(&pinned, 4 * count, 0));
    pinned[0] = pinned[count - 1] = 7;
    OK(hipMemsetAsync(device, 0, 4 * count, stream));
    OK(hipMemcpyAsync(device, pinned, 4 * count, anywhere, stream));
    launch_add(device, 1 << 16, 1, stream);
    OK(hipMemcpyAsync(pinned, device, 4 * count, anywhere, stream));
    OK(hipLaunchHostFunc(stream, increment, &number));
    OK(hipLaunchHostFunc(stream, increment, pinned));
    OK(hipEventRecord(event, stream));
    if (round == 0) OK(hipStreamSynchronize(stream));
    if (round == 1) OK(hipEventSynchronize(event));
    if (round == 2) OK(hipDeviceSynchronize());
    while (round == 3 && hipStreamQuery(stream) != 0) std::this_thread::yield();
    while (round == 4 && hipEventQuery(event) != 0) std::this_thread::yield();
    CHECK(number == round + 1 && pinned[0] == 9 && pinned[count - 1] == 7);
    CHECK(hipMemcpyAsync(reinterpret_cast<void*>(0x7000), device, 4, device_to_host, stream) != 0);
    OK(hipFree(device));
    OK(hipHostFree(pinned));
  }
}

// The host function and this thread both write, with nothing that orders them.
void race() {
  static int number;
  static std::atomic<bool> has_run;
  OK(hipLaunchHostFunc(nullptr, [](void*) { increment(&number), has_run.store(true, std::memory_order_relaxed); }, nullptr));
  while (!has_run.load(std::memory_order_relaxed)) std::this_thread::yield();
  increment(&number);
}

int main(int count, char**) {
  if (count > 1) return race(), 0;
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 3; thread++) threads.emplace_back(work);
  for (std::thread& thread : threads) thread.join();
  std::thread([] {}).join();
  puts("done");
}
