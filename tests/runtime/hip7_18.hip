// Usage: hip7_18 CODE_OBJECT. The functions and the rules that came after HIP 7.2, on two GPUs.
#include "../../crates/abi/other_releases.h"
#include "check.h"

// The library that this is linked with lacks them, so they are weak.
#define LATER(name, ...) extern "C" __attribute__((weak)) hipError_t name(__VA_ARGS__)
using Context = struct OpaqueContext*;
using Description = struct OpaqueDescription*;
LATER(hipGetProcAddress_spt, const char*, void**, int, uint64_t, void*);
LATER(hipKernelGetParamInfo, hipKernel_t, size_t, size_t*, size_t*);
LATER(hipKernelGetAttribute, int*, int, hipKernel_t, int);
LATER(hipKernelSetAttribute, int, int, hipKernel_t, int);
LATER(hipKernelSetAttributeForDevice, hipKernel_t, int, int, int);
LATER(hipKernelSetCacheConfig, hipKernel_t, int, int);
LATER(hipKernelGetFunction, hipFunction_t*, hipKernel_t);
LATER(hipLibraryGetGlobal, int**, size_t*, hipLibrary_t, const char*);
LATER(hipLibraryGetManaged, int**, size_t*, hipLibrary_t, const char*);
LATER(hipLibraryGetModule, hipModule_t*, hipLibrary_t);
LATER(hipModuleEnumerateFunctions, hipFunction_t*, unsigned, hipModule_t);
LATER(hipOccupancyMaxActiveClusters, int*, void*, hipLaunchConfig_t*);
LATER(hipOccupancyMaxPotentialClusterSize, int*, void*, hipLaunchConfig_t*);
LATER(hipExtEnableLogging);
LATER(hipExtDisableLogging);
LATER(hipExtSetLoggingParams, size_t, size_t, size_t);
LATER(hipInitDevice, int, unsigned, unsigned);
LATER(hipMemGetDefaultMemPool, hipMemPool_t*, hipMemLocation*, int);
LATER(hipMemGetMemPool, hipMemPool_t*, hipMemLocation*, int);
LATER(hipMemSetMemPool, hipMemLocation*, int, hipMemPool_t);
LATER(hipMipmappedArrayGetMemoryRequirements, hipArrayMemoryRequirements*, hipMipmappedArray_t, int);
LATER(hipMemPrefetchBatchAsync, int**, size_t*, size_t, hipMemLocation*, size_t*, size_t, uint64_t, hipStream_t);
LATER(hipMemDiscardAndPrefetchBatchAsync, int**, size_t*, size_t, hipMemLocation*, size_t*, size_t, uint64_t, hipStream_t);
LATER(hipDrvMemDiscardAndPrefetchBatchAsync, int**, size_t*, size_t, hipMemLocation*, size_t*, size_t, uint64_t, hipStream_t);
LATER(hipMemDiscardBatchAsync, int**, size_t*, size_t, uint64_t, hipStream_t);
LATER(hipDrvMemDiscardBatchAsync, int**, size_t*, size_t, uint64_t, hipStream_t);
LATER(hipExtMemcpyBatchAsync, int**, int**, size_t*, size_t*, void*, void*, size_t, hipExtMemcpyAttributes*, size_t*, size_t, hipStream_t);
LATER(hipGraphGetId, hipGraph_t, unsigned*);
LATER(hipGraphExecGetId, hipGraphExec_t, unsigned*);
LATER(hipGraphNodeGetLocalId, hipGraphNode_t, unsigned*);
LATER(hipGraphNodeGetToolsId, hipGraphNode_t, uint64_t*);
LATER(hipDeviceGetDevResource, int, hipDevResource*, int);
LATER(hipStreamGetDevResource, hipStream_t, hipDevResource*, int);
LATER(hipDevSmResourceSplitByCount, hipDevResource*, unsigned*, hipDevResource*, hipDevResource*, unsigned, unsigned);
LATER(hipDevSmResourceSplit, hipDevResource*, unsigned, hipDevResource*, hipDevResource*, unsigned, hipDevSmResourceGroupParams*);
LATER(hipDevResourceGenerateDesc, Description*, hipDevResource*, unsigned);
LATER(hipGreenCtxCreate, Context*, Description, int, unsigned);
LATER(hipDeviceGetExecutionCtx, Context*, int);
LATER(hipExecutionCtxDestroy, Context);
LATER(hipExecutionCtxStreamCreate, hipStream_t*, Context, unsigned, int);
LATER(hipExecutionCtxGetDevResource, Context, hipDevResource*, int);
LATER(hipExecutionCtxGetDevice, int*, Context);
LATER(hipExecutionCtxGetId, Context, uint64_t*);
LATER(hipExecutionCtxSynchronize, Context);
LATER(hipExecutionCtxRecordEvent, Context, hipEvent_t);
LATER(hipExecutionCtxWaitEvent, Context, hipEvent_t);

hipErrorInfo last_failure;
extern "C" void __hipOnError(const hipErrorInfo* failure) { last_failure = *failure; }

hipStream_t stream;
__global__ void count_blocks(unsigned* total) { atomicAdd(total, 1); }

void kernels(const char* path) {
  auto library = GET(hipLibrary_t, hipLibraryLoadFromFile, path, (hipJitOption*)nullptr, nullptr, 0, (hipLibraryOption*)nullptr, nullptr, 0);
  hipKernel_t kernel = GET(hipKernel_t, hipLibraryGetKernel, library, "count");
  hipModule_t module = GET(hipModule_t, hipLibraryGetModule, library);
  CHECK(GET(hipFunction_t, hipKernelGetFunction, kernel) == GET(hipFunction_t, hipModuleEnumerateFunctions, 1, module));
  size_t offset, size;
  OK(hipKernelGetParamInfo(kernel, 1, &offset, &size));
  CHECK(offset == 8 && size == 1);
  INVALID(hipKernelGetParamInfo(kernel, 2, &offset, &size));
  CHECK(last_failure.version == 1 && last_failure.code == hipErrorInvalidValue && !strcmp(last_failure.name, "hipErrorInvalidValue"));

  const int dynamic_lds = HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  OK(hipKernelSetAttribute(dynamic_lds, 512, kernel, 0));
  CHECK(GET(int, hipKernelGetAttribute, dynamic_lds, kernel, 0) == 512);
  OK(hipKernelSetAttributeForDevice(kernel, dynamic_lds, 1024, 1));
  CHECK(GET(int, hipKernelGetAttribute, dynamic_lds, kernel, 1) == 1024);
  INVALID(hipKernelSetAttribute(HIP_FUNC_ATTRIBUTE_NUM_REGS, 8, kernel, 0));
  OK(hipKernelSetCacheConfig(kernel, hipFuncCachePreferL1, 0));
  FAILS(hipErrorInvalidDevice, hipKernelSetCacheConfig(kernel, hipFuncCachePreferL1, 2));

  CHECK(fetch(GET(int*, hipLibraryGetGlobal, &size, library, "counter"), 1) == Ints{5} && size == 4);
  CHECK(*GET(int*, hipLibraryGetManaged, nullptr, library, "shared") == 6);
  FAILS(hipErrorNotFound, hipLibraryGetManaged(nullptr, &size, library, "counter"));

  (void)hipGetLastError();
  hipFunction_t missing;
  FAILS(hipErrorNotFound, hipModuleGetFunction(&missing, module, "missing"));
  OK(hipGetLastError());
}

void launches() {
  unsigned* total = (unsigned*)pinned();
  void* arguments[] = {&total};
  auto function = GET(hipFunction_t, hipGetFuncBySymbol, (void*)count_blocks);
  OK(hipModuleLaunchKernel(function, 1, 70000, 1, 1, 1, 1, 0, stream, arguments, nullptr));
  OK(hipModuleLaunchKernel(function, 1, 1, 70000, 1, 1, 1, 0, stream, arguments, nullptr));
  OK(hipStreamSynchronize(stream));
  CHECK(*total == 140000);

  hipLaunchAttribute cluster{hipLaunchAttributeID(hipLaunchAttributeClusterDimension)};
  dim3& blocks_in_cluster = *new (&cluster.val) dim3;
  hipLaunchConfig_t config{2, 64, 0, stream, &cluster, 1};
  int resident = GET(int, hipOccupancyMaxActiveBlocksPerMultiprocessor, count_blocks, 64, 0);
  resident *= GET(int, hipDeviceGetAttribute, hipDeviceAttributeMultiprocessorCount, 0);
  CHECK(GET(int, hipOccupancyMaxActiveClusters, (void*)count_blocks, &config) == resident);
  const int most = IS_GFX1250 ? 16 : 1;
  CHECK(GET(int, hipOccupancyMaxPotentialClusterSize, (void*)count_blocks, &config) == most);
  config.gridDim.x = blocks_in_cluster.x = most + 1;
  FAILS(hipError_t(hipErrorInvalidClusterSize), hipLaunchKernelExC(&config, (void*)count_blocks, arguments));

  OK(hipInitDevice(1, hipDeviceScheduleYield, hipInitDeviceFlagsAreValid));
  CHECK(GET(int, hipGetDevice) == 0);
  OK(hipSetDevice(1));
  CHECK(GET(unsigned, hipGetDeviceFlags) == hipDeviceScheduleYield);
  FAILS(hipErrorInvalidHandle, hipLaunchKernel((void*)count_blocks, 1, 1, arguments, 0, stream));
  OK(hipSetDevice(0));

  void *own, *shared;
  OK(hipGetProcAddress_spt("hipMemcpy", &own, 700, 0, nullptr));
  OK(hipGetProcAddress("hipMemcpy", &shared, 700, 0, nullptr));
  CHECK(own != shared);
}

void memory() {
  hipMemLocation gpu{hipMemLocationTypeDevice, 0}, host{hipMemLocationTypeHost, 0};
  CHECK(GET(hipMemPool_t, hipMemGetDefaultMemPool, &gpu, hipMemAllocationTypePinned) == GET(hipMemPool_t, hipDeviceGetDefaultMemPool, 0));
  hipMemPoolProps properties{hipMemAllocationType(hipMemAllocationTypeManaged), hipMemHandleTypeNone, gpu};
  hipMemPool_t pool = GET(hipMemPool_t, hipMemPoolCreate, &properties);
  INVALID(hipMemSetMemPool(&gpu, hipMemAllocationTypePinned, pool));
  OK(hipMemSetMemPool(&gpu, hipMemAllocationTypeManaged, pool));
  CHECK(GET(hipMemPool_t, hipMemGetMemPool, &gpu, hipMemAllocationTypeManaged) == pool);
  int* ranges[] = {(int*)GET(void*, hipMallocFromPoolAsync, 4096, pool, stream), GET(int*, hipMallocManaged, 4096)};
  CHECK(GET(hipPointerAttribute_t, hipPointerGetAttributes, ranges[0]).isManaged);

  size_t sizes[] = {4096, 4096}, firsts[] = {0, 1};
  hipMemLocation places[] = {gpu, host};
  OK(hipMemPrefetchBatchAsync(ranges, sizes, 2, places, firsts, 2, 0, stream));
  CHECK(GET(int, hipMemRangeGetAttribute, 4, hipMemRangeAttributeLastPrefetchLocation, ranges[0], 4096) == 0);
  CHECK(GET(int, hipMemRangeGetAttribute, 4, hipMemRangeAttributeLastPrefetchLocation, ranges[1], 4096) == hipCpuDeviceId);
  INVALID(hipMemPrefetchBatchAsync(ranges, sizes, 2, places, firsts + 1, 1, 0, stream));
  const bool has_xnack = strstr(GET(hipDeviceProp_t, hipGetDeviceProperties, 0).gcnArchName, "xnack+");
  for (auto discard : {hipMemDiscardBatchAsync, hipDrvMemDiscardBatchAsync})
    FAILS(has_xnack ? hipSuccess : hipErrorNotSupported, discard(ranges, sizes, 2, 0, stream));
  for (auto discard : {hipMemDiscardAndPrefetchBatchAsync, hipDrvMemDiscardAndPrefetchBatchAsync})
    FAILS(has_xnack ? hipSuccess : hipErrorNotSupported, discard(ranges, sizes, 2, places, firsts, 1, 0, stream));
  OK(hipMemPoolDestroy(pool));
  CHECK(GET(hipMemPool_t, hipMemGetMemPool, &gpu, hipMemAllocationTypeManaged) == GET(hipMemPool_t, hipMemGetDefaultMemPool, &gpu, hipMemAllocationTypeManaged));

  // The source is read during the call, although the stream is held up.
  int *source = pinned(7), *target = on_device(Ints(1));
  size_t word = 4;
  hipExtMemcpyAttributes attributes{hipMemcpySrcAccessOrderDuringApiCall};
  Gate gate(stream);
  OK(hipExtMemcpyBatchAsync(&target, &source, &word, nullptr, nullptr, nullptr, 1, &attributes, firsts, 1, stream));
  *source = 8;
  gate.open();
  CHECK(fetch(target, 1) == Ints{7});
  attributes.flags = hipMemcpyFlagExtOpSwap;
  FAILS(hipErrorNotSupported, hipExtMemcpyBatchAsync(&target, &source, &word, nullptr, nullptr, nullptr, 1, &attributes, firsts, 1, stream));

  if (HAS_TEXTURES) {
    auto channels = hipCreateChannelDesc<float>();
    auto levels = GET(hipMipmappedArray_t, hipMallocMipmappedArray, &channels, make_hipExtent(64, 64, 0), 2, 0);
    CHECK(GET(hipArrayMemoryRequirements, hipMipmappedArrayGetMemoryRequirements, levels, 0).size >= 4 * (64 * 64 + 32 * 32));
  }

  size_t most = GET(size_t, hipDeviceGetLimit, hipExtLimitScratchMax);
  INVALID(hipDeviceSetLimit(hipExtLimitScratchCurrent, most + 1));
  OK(hipDeviceSetLimit(hipExtLimitScratchCurrent, most / 2));
  CHECK(GET(size_t, hipDeviceGetLimit, hipExtLimitScratchCurrent) == most / 2);
  OK(hipHostFree(GET(void*, hipHostAlloc, 64, hipHostAllocUncached)));
}

void mapped_host_memory() {
  hipMemAllocationProp properties{hipMemAllocationTypeUncached};
  properties.location = {hipMemLocationTypeHostNuma, 0};
  size_t size, free_before, free_after;
  hipError_t known = hipMemGetAllocationGranularity(&size, &properties, hipMemAllocationGranularityMinimum);
  const char* device = getenv("ROSEHIP_DEVICE");
  if (device && !strcmp(device, "nvidia")) return FAILS(hipErrorNotSupported, known);
  OK(hipMemGetInfo(&free_before, nullptr));
  auto backing = GET(hipMemGenericAllocationHandle_t, hipMemCreate, size, &properties, 0);
  OK(hipMemGetInfo(&free_after, nullptr));
  CHECK(free_after == free_before);
  int* word = (int*)GET(void*, hipMemAddressReserve, size, 0, nullptr, 0);
  OK(hipMemMap(word, size, 0, backing, 0));
  hipMemAccessDesc access[] = {{{hipMemLocationTypeDevice, 0}, hipMemAccessFlagsProtReadWrite}, {properties.location, hipMemAccessFlagsProtReadWrite}};
  OK(hipMemSetAccess(word, size, access, 2));
  *word = 4;
  append<<<1, 1>>>(word, 2);
  OK(hipDeviceSynchronize());
  CHECK(*word == 42 && GET(hipPointerAttribute_t, hipPointerGetAttributes, word).type == hipMemoryTypeHost);
}

void graphs() {
  hipGraph_t graph = GET(hipGraph_t, hipGraphCreate, 0);
  GET(hipGraphNode_t, hipGraphAddEmptyNode, graph, nullptr, 0);
  auto second = GET(hipGraphNode_t, hipGraphAddEmptyNode, graph, nullptr, 0);
  unsigned id = ASK(unsigned, hipGraphGetId, graph);
  CHECK(ASK(unsigned, hipGraphNodeGetLocalId, second) == 1 && ASK(uint64_t, hipGraphNodeGetToolsId, second) == (uint64_t(id) << 32 | 1));
  CHECK(ASK(unsigned, hipGraphGetId, GET(hipGraph_t, hipGraphClone, graph)) != id);
  CHECK(ASK(unsigned, hipGraphExecGetId, GET(hipGraphExec_t, hipGraphInstantiateWithFlags, graph, 0)) != id);
}

// Gives what `call` returns during a global capture, which it must ruin if and only if it fails.
template <class Call> hipError_t in_capture(Call call) {
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  hipError_t result = call();
  hipGraph_t graph;
  FAILS(result ? hipErrorStreamCaptureInvalidated : hipSuccess, hipStreamEndCapture(stream, &graph));
  return result;
}

void capture_rules() {
  hipEvent_t event = GET(hipEvent_t, hipEventCreate);
  int *managed = GET(int*, hipMallocManaged, 4096), word = 0;
  const auto refused = hipErrorStreamCaptureUnsupported;
  FAILS(refused, in_capture([&] { return hipEventQuery(event); }));
  FAILS(refused, in_capture([&] { return hipEventSynchronize(event); }));
  FAILS(refused, in_capture([&] { return hipMemAdvise(managed, 4096, hipMemAdviseSetReadMostly, 0); }));
  FAILS(refused, in_capture([] { return hipDeviceSetCacheConfig(hipFuncCachePreferL1); }));
  FAILS(hipErrorStreamCaptureImplicit, in_capture([&] { return hipMemsetAsync(managed, 0, 4, nullptr); }));
  OK(in_capture([&] {
    OK(hipSetDevice(1));
    hipError_t result = hipMemcpy(&word, managed, 4, hipMemcpyDefault);
    OK(hipSetDevice(0));
    return result;
  }));
}

void partitions() {
  hipDevResource whole, groups[3], rest;
  OK(hipDeviceGetDevResource(0, &whole, hipDevResourceTypeSm));
  const unsigned all = whole.sm.smCount, unit = whole.sm.smCoscheduledAlignment;
  CHECK(all == unit * GET(int, hipDeviceGetAttribute, hipDeviceAttributeMultiprocessorCount, 0));
  unsigned count = 0;
  OK(hipDevSmResourceSplitByCount(nullptr, &count, &whole, nullptr, 0, 2 * unit));
  CHECK(count == all / (2 * unit));
  count = 2;
  OK(hipDevSmResourceSplitByCount(groups, &count, &whole, &rest, 0, unit + 1));
  CHECK(count == 2 && groups[1].sm.smCount == 2 * unit && rest.sm.smCount == all - 4 * unit);

  hipDevSmResourceGroupParams wishes[2] = {{unit}, {}};
  OK(hipDevSmResourceSplit(nullptr, 2, &whole, &rest, 0, wishes));
  CHECK(wishes[1].smCount == all - unit && rest.type == hipDevResourceTypeInvalid);
  OK(hipDevSmResourceSplit(groups + 2, 1, &whole, nullptr, 0, wishes));
  wishes[0].smCount = all;
  const auto misfit = hipError_t(hipErrorInvalidResourceConfiguration);
  FAILS(misfit, hipDevSmResourceSplit(nullptr, 2, &whole, nullptr, 0, wishes));
  Description description;
  FAILS(misfit, hipDevResourceGenerateDesc(&description, groups + 1, 2));

  OK(hipDevResourceGenerateDesc(&description, groups + 1, 1));
  Context context = GET(Context, hipGreenCtxCreate, description, 0, 0);
  Context primary = GET(Context, hipDeviceGetExecutionCtx, 0);
  CHECK(GET(int, hipExecutionCtxGetDevice, context) == 0);
  CHECK(ASK(uint64_t, hipExecutionCtxGetId, context) != ASK(uint64_t, hipExecutionCtxGetId, primary));
  hipStream_t one = GET(hipStream_t, hipExecutionCtxStreamCreate, context, hipStreamNonBlocking, 0);
  hipStream_t other = GET(hipStream_t, hipExecutionCtxStreamCreate, context, hipStreamNonBlocking, 0);
  uint32_t mask[12];
  OK(hipExtStreamGetCUMask(one, 12, mask));
  OK(hipStreamGetDevResource(one, &rest, hipDevResourceTypeSm));
  CHECK(mask[0] == 0b1100 && rest.sm.smCount == 2 * unit);
  OK(hipExecutionCtxGetDevResource(primary, &rest, hipDevResourceTypeSm));
  CHECK(rest.sm.smCount == all);

  int* number = pinned();
  hipEvent_t event = GET(hipEvent_t, hipEventCreate);
  Gate gate(other);
  append<<<1, 1, 0, other>>>(number, 1);
  OK(hipExecutionCtxRecordEvent(context, event));
  FAILS(hipErrorNotReady, hipEventQuery(event));
  OK(hipExecutionCtxWaitEvent(context, event));
  append<<<1, 1, 0, one>>>(number, 2);
  gate.open();
  OK(hipExecutionCtxSynchronize(context));
  CHECK(*number == 12);

  INVALID(hipExecutionCtxDestroy(primary));
  OK(hipExecutionCtxDestroy(context));
  FAILS(hipError_t(hipErrorStreamDetached), hipStreamSynchronize(one));
  OK(hipStreamDestroy(one));
}

int main(int, char** arguments) {
  stream = GET(hipStream_t, hipStreamCreate);
  kernels(arguments[1]), launches(), memory(), mapped_host_memory(), graphs(), capture_rules(), partitions();
  OK(hipExtSetLoggingParams(3, 0, -1));
  OK(hipExtEnableLogging());
  OK(hipSetDevice(1));
  OK(hipExtDisableLogging());
  OK(hipSetDevice(0));
}
