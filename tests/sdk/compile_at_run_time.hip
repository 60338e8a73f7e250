// Uses the parts of the SDK's base that are loaded when a program runs: OpenMP's library, hiprtc and comgr.
#include <hip/hip_runtime.h>
#include <hip/hiprtc.h>
#include <omp.h>

#include <cstdio>
#include <vector>

const char* const SOURCE = R"(
#include <stddef.h>
extern "C" __global__ void count(int* lanes) { *lanes = __popcll(__ballot(1)); }
)";

int main() {
  int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
  threads += omp_in_parallel();

  hiprtcProgram program;
  size_t size;
  if (hiprtcCreateProgram(&program, SOURCE, "count.hip", 0, nullptr, nullptr)) return 1;
  if (hiprtcCompileProgram(program, 0, nullptr) || hiprtcGetCodeSize(program, &size)) return 2;
  std::vector<char> code(size);
  if (hiprtcGetCode(program, code.data())) return 3;

  hipModule_t module;
  hipFunction_t count;
  int* lanes;
  void* arguments[] = {&lanes};
  if (hipModuleLoadData(&module, code.data()) || hipModuleGetFunction(&count, module, "count")) return 4;
  if (hipMallocManaged(&lanes, sizeof *lanes)) return 5;
  if (hipModuleLaunchKernel(count, 1, 1, 1, 128, 1, 1, 0, nullptr, arguments, nullptr) || hipDeviceSynchronize()) return 6;
  printf("%d threads, and %d lanes\n", threads, *lanes);
}
