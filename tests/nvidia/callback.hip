// A kernel of one code object calls a function of another through a pointer, as a library's callbacks do.
// The code object that holds the function is this file again, built with CLIENT.
#include <hip/hip_runtime.h>

#include <cstdio>

using Callback = int (*)(int);

#ifdef CLIENT
__device__ int step = 7;
__device__ __noinline__ int stepped(int x) { return x + step; }
__device__ int doubled_and_stepped(int x) { return stepped(2 * x) + 1; }
__device__ Callback callback = doubled_and_stepped;
#else
__global__ void from_argument(Callback callback, int* out) { out[threadIdx.x] = callback(threadIdx.x); }
__global__ void from_memory(const Callback* callback, int* out) { out[threadIdx.x] += (*callback)(threadIdx.x); }

int main(int, char** words) {
  hipModule_t module;
  void* variable;
  size_t bytes;
  Callback callback;
  int *out, results[64];
  if (hipModuleLoad(&module, words[1]) || hipModuleGetGlobal(&variable, &bytes, module, "callback") ||
      hipMemcpy(&callback, variable, bytes, hipMemcpyDeviceToHost) || hipMalloc(&out, sizeof results))
    return 2;
  from_argument<<<1, 64>>>(callback, out);
  from_memory<<<1, 64>>>(static_cast<const Callback*>(variable), out);
  if (hipMemcpy(results, out, sizeof results, hipMemcpyDeviceToHost)) return 3;
  for (int x = 0; x < 64; x++)
    if (results[x] != 2 * (2 * x + 8)) return std::printf("%d gives %d\n", x, results[x]), 1;
}
#endif
