// Usage: hip7 CODE_OBJECT. The functions that HIP 7 added.
#include <fstream>
#include <iterator>

#include "check.h"

extern "C" hipError_t hipGetDriverEntryPoint_spt(const char*, void**, unsigned long long, hipDriverEntryPointQueryResult*);

hipStream_t stream;

void libraries(const char* path) {
  std::ifstream file(path);
  std::vector<char> image{std::istreambuf_iterator<char>(file), {}};
  hipModule_t fat = GET(hipModule_t, hipModuleLoadFatBinary, image.data());
  CHECK(GET(unsigned, hipModuleGetFunctionCount, fat) == 3);
  OK(hipLibraryUnload(GET(hipLibrary_t, hipLibraryLoadData, image.data(), (hipJitOption*)nullptr, nullptr, 0, (hipLibraryOption*)nullptr, nullptr, 0)));
  auto library = GET(hipLibrary_t, hipLibraryLoadFromFile, path, (hipJitOption*)nullptr, nullptr, 0, (hipLibraryOption*)nullptr, nullptr, 0);
  hipKernel_t kernel = GET(hipKernel_t, hipLibraryGetKernel, library, "count");
  CHECK(GET(unsigned, hipLibraryGetKernelCount, library) == 3 && GET(hipKernel_t, hipLibraryEnumerateKernels, 1, library) == kernel);
  CHECK(GET(hipLibrary_t, hipKernelGetLibrary, kernel) == library && !strcmp(GET(const char*, hipKernelGetName, kernel), "count"));

  int *out = pinned(), digit = 1;
  void* arguments[] = {&out, &digit};
  HIP_LAUNCH_CONFIG driver{3, 1, 1, 2, 1, 1, 0, stream};
  OK(hipDrvLaunchKernelEx(&driver, hipFunction_t(kernel), arguments, nullptr));
  hipLaunchAttribute cooperative{hipLaunchAttributeCooperative};
  cooperative.val.cooperative = 1;
  hipLaunchConfig_t config{1, 1, 0, stream, &cooperative, 1};
  OK(hipLaunchKernelExC(&config, (void*)append, arguments));
  CHECK(fetch(out, 4) == Ints{61, 6, 3, 2});
  config.gridDim = 1 << 20;
  FAILS(hipErrorCooperativeLaunchTooLarge, hipLaunchKernelExC(&config, (void*)append, arguments));
  CHECK(GET(size_t, hipOccupancyAvailableDynamicSMemPerBlock, (void*)append, 4, 64) == LDS_BYTES / 4);
}

void memory() {
  int *a = on_device(Ints(12)), *b = on_device(Ints(4));
  OK(hipMemsetD2D8(a, 24, 1, 1, 2));
  OK(hipMemsetD2D8Async(a + 1, 24, 2, 2, 2, stream));
  OK(hipMemsetD2D16(a + 2, 24, 3, 1, 2));
  OK(hipMemsetD2D16Async(a + 3, 24, 4, 2, 2, stream));
  OK(hipMemsetD2D32(a + 4, 24, 5, 1, 2));
  OK(hipMemsetD2D32Async(a + 5, 24, 6, 1, 2, stream));
  CHECK(fetch(a + 6, 6) == Ints{1, 0x202, 3, 0x40004, 5, 6});

  hipMemcpy3DPeerParms peer{nullptr, {}, {a, 4, 4, 3}, 0, nullptr, {}, {b, 4, 4, 2}, 0, {4, 1, 1}};
  OK(hipMemcpy3DPeer(&peer));
  peer.srcPos.y = 2, peer.dstPos.y = 1;
  OK(hipMemcpy3DPeerAsync(&peer, stream));
  void *targets[] = {b + 2, b + 3}, *sources[] = {a + 4, a};
  size_t sizes[] = {4, 8}, failed;
  INVALID(hipMemcpyBatchAsync(targets, sources, sizes, 2, nullptr, nullptr, 0, &failed, stream));
  CHECK(failed == 1);
  hipMemcpy3DBatchOp box{{hipMemcpyOperandTypePointer}, {hipMemcpyOperandTypePointer}, {4, 1, 1}};
  box.src.op.ptr.ptr = a + 5, box.dst.op.ptr.ptr = b + 3;
  OK(hipMemcpy3DBatchAsync(1, &box, &failed, 0, stream));
  CHECK(fetch(b, 4) == Ints{1, 3, 5, 6});

  int* managed = GET(int*, hipMallocManaged, 4);
  OK(hipMemAdvise_v2(managed, 4, hipMemAdviseSetPreferredLocation, {hipMemLocationTypeHost, 0}));
  OK(hipMemPrefetchAsync_v2(managed, 4, {hipMemLocationTypeDevice, 0}, 0, stream));
  CHECK(GET(int, hipMemRangeGetAttribute, 4, hipMemRangeAttributePreferredLocation, managed, 4) == hipCpuDeviceId);
  CHECK(GET(int, hipMemRangeGetAttribute, 4, hipMemRangeAttributeLastPrefetchLocation, managed, 4) == 0);
  const auto format = hipCreateChannelDesc<float>();
  if (HAS_TEXTURES) CHECK(GET(size_t, hipDeviceGetTexture1DLinearMaxWidth, &format, 0) == INT32_MAX / 4);
}

void streams() {
  hipStream_t other = GET(hipStream_t, hipStreamCreate);
  hipStreamAttrValue value{};
  value.syncPolicy = hipSyncPolicyYield;
  OK(hipStreamSetAttribute(stream, hipLaunchAttributeSynchronizationPolicy, &value));
  OK(hipStreamCopyAttributes(other, stream));
  CHECK(ASK(hipStreamAttrValue, hipStreamGetAttribute, other, hipLaunchAttributeSynchronizationPolicy).syncPolicy == hipSyncPolicyYield);

  void *legacy, *own;
  OK(hipGetDriverEntryPoint("hipStreamGetFlags", &legacy, 0, nullptr));
  OK(hipGetDriverEntryPoint_spt("hipStreamGetFlags", &own, 0, nullptr));
  CHECK(legacy != own && ASK(unsigned, (decltype(&hipStreamGetFlags)(own)), nullptr) == 0);
  CHECK(ASK(unsigned long long, hipStreamGetId, other) != ASK(unsigned long long, hipStreamGetId, stream));
}

int main(int, char** arguments) {
  OK(hipStreamCreate(&stream));
  libraries(arguments[1]);
  memory();
  streams();
}
