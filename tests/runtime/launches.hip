// Every way to launch a registered kernel, what can be asked of one, and bad shapes.
#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>

#include "check.h"

namespace cg = cooperative_groups;

__global__ void __launch_bounds__(128) reverse(int* values) {
  __shared__ int fixed[256];
  extern __shared__ int dynamic[];
  fixed[threadIdx.x] = dynamic[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = fixed[blockDim.x - 1 - threadIdx.x] + dynamic[0];
}

__global__ void across_grid(int* count, int* wrong) {
  auto grid = cg::this_grid();
  if (!grid.is_valid()) return (void)atomicAdd(wrong, 1);
  atomicAdd(count, 1);
  grid.sync();
  if (atomicAdd(count, 0) != int(grid.size())) atomicAdd(wrong, 1);
}

__global__ void across_gpus(int* count, int* wrong) {
  auto all = cg::this_multi_grid();
  atomicAdd_system(count, 1);
  all.sync();
  if (atomicAdd_system(count, 0) != int(all.size()) || all.num_grids() != 2) atomicAdd_system(wrong, 1);
}

void plain() {
  int *order = pinned(), digit = 1;
  void* arguments[] = {&order, &digit};
  hipEvent_t start = GET(hipEvent_t, hipEventCreate), stop = GET(hipEvent_t, hipEventCreate);
  Gate gate(nullptr);
  OK(hipLaunchKernel((void*)append, 1, 1, arguments));
  digit = 2;
  OK(hipExtLaunchKernel((void*)append, 1, 1, arguments, 0, nullptr, start, stop, 0));
  digit = 3;
  OK(hipConfigureCall(1, 1));
  OK(hipSetupArgument(&digit, 4, 8));
  OK(hipSetupArgument(&order, 8, 0));
  OK(hipLaunchByPtr((void*)append));
  gate.open();
  OK(hipDeviceSynchronize());
  CHECK(*order == 123 && GET(float, hipEventElapsedTime, start, stop) > 0);
  FAILS(hipErrorMissingConfiguration, hipLaunchByPtr((void*)append));

  INVALID(hipLaunchKernel((void*)append, 0, 1, arguments));
  INVALID(hipLaunchKernel((void*)append, 1, dim3(32, 33), arguments));
  INVALID(hipLaunchKernel((void*)append, 1, 1, nullptr));
  INVALID(hipLaunchKernel((void*)reverse, 1, 1, arguments, LDS_BYTES - 536));
  FAILS(hipErrorInvalidConfiguration, hipLaunchKernel((void*)append, 1 << 22, 1024, arguments));
  FAILS(hipErrorLaunchFailure, hipLaunchKernel((void*)reverse, 1, 129, arguments));
  FAILS(hipErrorInvalidDeviceFunction, hipLaunchKernel(&digit, 1, 1, arguments));
  int* values = on_device(Ints{10, 2, 3});
  reverse<<<1, 3, 12>>>(values);
  CHECK(fetch(values, 3) == Ints{13, 12, 20});
}

void attributes() {
  const void* kernel = (void*)reverse;
  OK(hipFuncSetAttribute(kernel, hipFuncAttributeMaxDynamicSharedMemorySize, 2048));
  INVALID(hipFuncSetAttribute(kernel, hipFuncAttributeMaxDynamicSharedMemorySize, LDS_BYTES));
  OK(hipFuncSetCacheConfig(kernel, hipFuncCachePreferL1));
  FAILS(hipErrorInvalidDeviceFunction, hipFuncSetSharedMemConfig(nullptr, hipSharedMemBankSizeDefault));
  const auto it = GET(hipFuncAttributes, hipFuncGetAttributes, kernel);
  CHECK(it.maxThreadsPerBlock == 128 && it.sharedSizeBytes == 1024 && it.maxDynamicSharedSizeBytes == 2048);
  hipFunction_t function = GET(hipFunction_t, hipGetFuncBySymbol, kernel);
  CHECK(GET(int, hipFuncGetAttribute, HIP_FUNC_ATTRIBUTE_NUM_REGS, function) == it.numRegs && it.numRegs > 0);
  CHECK(!strcmp(hipKernelNameRef(function), "_Z7reversePi") && !strcmp(hipKernelNameRefByPtr(kernel, nullptr), "_Z7reversePi"));

  const int lds = LDS_BYTES / 4 - 1024, multiprocessors = GET(int, hipDeviceGetAttribute, hipDeviceAttributeMultiprocessorCount, 0);
  CHECK(GET(int, hipOccupancyMaxActiveBlocksPerMultiprocessor, kernel, 128, lds) == 4);
  CHECK(GET(int, hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, kernel, 128, lds, 0) == 4);
  CHECK(GET(int, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, function, 128, lds) == 4);
  CHECK(GET(int, hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, function, 128, LDS_BYTES, 0) == 0);
  int block;
  CHECK(GET(int, hipOccupancyMaxPotentialBlockSize, &block, kernel, size_t{lds}, 0) == 4 * multiprocessors && block == 128);
  CHECK(GET(int, hipModuleOccupancyMaxPotentialBlockSize, &block, function, lds, 64) == 4 * multiprocessors && block == 64);
  CHECK(GET(int, hipModuleOccupancyMaxPotentialBlockSizeWithFlags, &block, function, lds, 0, 0) > 0 && block == 128);
}

void cooperative() {
  int *count = pinned(), *wrong = pinned();
  void* arguments[] = {&count, &wrong};
  auto finished = [&](int threads) {
    OK(hipDeviceSynchronize());
    CHECK(*count == threads && *wrong == 0);
    *count = 0;
  };
  OK(hipLaunchCooperativeKernel((void*)across_grid, 40, 96, arguments, 0, nullptr));
  finished(40 * 96);
  OK(hipModuleLaunchCooperativeKernel(GET(hipFunction_t, hipGetFuncBySymbol, (void*)across_grid), 2, 3, 1, 64, 1, 1, 0, nullptr, arguments));
  finished(6 * 64);
  FAILS(hipErrorCooperativeLaunchTooLarge, hipLaunchCooperativeKernel((void*)across_grid, 100000, 64, arguments, 0, nullptr));

  hipLaunchParams by_key[2];
  hipFunctionLaunchParams by_handle[2];
  for (int gpu : {1, 0}) {
    OK(hipSetDevice(gpu));
    by_key[gpu] = {(void*)across_gpus, 3, 64, arguments, 0, GET(hipStream_t, hipStreamCreate)};
    by_handle[gpu] = {GET(hipFunction_t, hipGetFuncBySymbol, (void*)across_gpus), 2, 1, 1, 64, 1, 1, 0, by_key[gpu].stream, arguments};
  }
  OK(hipLaunchCooperativeKernelMultiDevice(by_key, 2, 0));
  finished(6 * 64);
  OK(hipModuleLaunchCooperativeKernelMultiDevice(by_handle, 2, 0));
  finished(4 * 64);
  by_key[0].func = by_key[1].func = (void*)across_grid;
  OK(hipExtLaunchMultiKernelMultiDevice(by_key, 2, 0));
  CHECK(*wrong == 6 * 64);  // its grids are not cooperative
}

__global__ void nothing() {}

int main() {
  nothing<<<INT32_MAX, 1>>>();
  OK(hipDeviceSynchronize());
  plain();
  attributes();
  cooperative();
}
