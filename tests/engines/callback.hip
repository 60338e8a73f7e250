// Usage: callback CODE_OBJECT, built from this file too. The module's kernel calls a function of the program, as
// rocFFT's kernels do with callbacks.
#include "engines.h"

__device__ int factor = 1;
__device__ int scale(int value) { return value * factor; }
__device__ int (*pointer)(int) = scale;

extern "C" __global__ void apply(int (*function)(int), int* out) { out[threadIdx.x] = function(threadIdx.x) + 1; }

int main(int, char** arguments) {
  int (*function)(int), *out = shared<int>(96), own_factor = 7;
  OK(hipMemcpyToSymbol(HIP_SYMBOL(factor), &own_factor, sizeof own_factor));
  OK(hipMemcpyFromSymbol(&function, HIP_SYMBOL(pointer), sizeof function));
  hipModule_t module;
  hipFunction_t kernel;
  OK(hipModuleLoad(&module, arguments[1]));
  OK(hipModuleGetFunction(&kernel, module, "apply"));
  void* parameters[] = {&function, &out};
  OK(hipModuleLaunchKernel(kernel, 1, 1, 1, 96, 1, 1, 0, nullptr, parameters, nullptr));
  OK(hipDeviceSynchronize());
  for (int i = 0; i < 96; i++) EXPECT(out[i] == 7 * i + 1);
}
