// Loads each file by name and from memory, runs its kernel `answer`, and prints the results or HIP's errors.
#include <hip/hip_runtime_api.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

static void report(hipError_t error, hipModule_t module) {
  hipFunction_t kernel;
  int *answer, result = 0;
  void* arguments[] = {&answer};
  if (!error) error = hipModuleGetFunction(&kernel, module, "answer");
  if (!error) error = hipMalloc(&answer, sizeof *answer);
  if (!error) error = hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr);
  if (!error) error = hipMemcpy(&result, answer, sizeof result, hipMemcpyDeviceToHost);
  if (!error) error = hipModuleUnload(module);
  error ? std::printf("%s\n", hipGetErrorName(error)) : std::printf("%d\n", result);
}

int main(int count, char** paths) {
  // Each image ends where readable memory does.
  constexpr size_t room = 1 << 24;
  char* start = (char*)mmap(nullptr, 2 * room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED || mprotect(start + room, room, PROT_NONE)) std::abort();

  for (int i = 1; i < count; i++) {
    hipModule_t module = nullptr;
    hipError_t error = hipModuleLoad(&module, paths[i]);
    report(error, module);

    if (FILE* file = std::fopen(paths[i], "rb")) {
      const size_t size = std::fread(start, 1, room / 2, file);
      std::fclose(file);
      char* image = (char*)std::memcpy(start + room - size, start, size);
      error = hipModuleLoadData(&module, image);
      // The caller may reuse its memory at once.
      std::memset(image, 0xff, size);
      report(error, module);
    }
  }
}
