// Two GPUs: their properties, settings, peers and contexts; and the library's own functions.
#include <string>
#include <thread>
#include <thread>

#include "check.h"

extern "C" {
hipError_t hipGetDevicePropertiesR0000(void*, int);
hipError_t hipChooseDeviceR0000(int*, const void*);
float __gnu_h2f_ieee(uint16_t);
uint16_t __gnu_f2h_ieee(float);
const char* amd_dbgapi_get_build_name();
const char* amd_dbgapi_get_git_hash();
size_t amd_dbgapi_get_build_id();
}

__device__ int per_gpu = 7;
__global__ void facts(int* out) { out[0] = warpSize, out[1] = per_gpu++; }

int attribute(hipDeviceAttribute_t which) { return GET(int, hipDeviceGetAttribute, which, 0); }

void properties() {
  CHECK(GET(int, hipGetDeviceCount) == 2 && GET(int, hipDeviceGet, 1) == 1);
  const auto it = GET(hipDeviceProp_t, hipGetDeviceProperties, 1);
  int* seen = pinned();
  facts<<<1, 1>>>(seen);
  OK(hipDeviceSynchronize());
  CHECK(it.warpSize == seen[0] && attribute(hipDeviceAttributeWarpSize) == seen[0]);
  CHECK(it.sharedMemPerBlock == LDS_BYTES && it.maxThreadsDim[2] == 1024 && it.maxGridSize[0] == INT32_MAX);
  CHECK(it.multiProcessorCount == attribute(hipDeviceAttributeMultiprocessorCount) && it.arch.hasDoubles);
  CHECK(it.totalGlobalMem == GET(size_t, hipDeviceTotalMem, 1) && it.managedMemory && it.cooperativeLaunch);
  CHECK(attribute(hipDeviceAttributeWallClockRate) == 100000 && attribute(hipDeviceAttributeComputeMode) == 0);
  CHECK(GET(int, hipChooseDevice, &it) == 0 && GET(int, hipChooseDeviceR0000, &it) == 0);

  char old[792], name[256], bus[16];
  OK(hipGetDevicePropertiesR0000(old, 1));
  CHECK(!strncmp(it.gcnArchName, "gfx", 3) && !strcmp(old + 396, it.gcnArchName));
  OK(hipDeviceGetName(name, sizeof name, 1));
  CHECK(!strcmp(name, it.name));
  int major, minor;
  OK(hipDeviceComputeCapability(&major, &minor, 1));
  CHECK(major == it.major && minor == it.minor);
  CHECK(!memcmp(GET(hipUUID, hipDeviceGetUuid, 1).bytes, it.uuid.bytes, 16));
  CHECK(memcmp(GET(hipUUID, hipDeviceGetUuid, 0).bytes, it.uuid.bytes, 16));
  OK(hipDeviceGetPCIBusId(bus, sizeof bus, 1));
  CHECK(GET(int, hipDeviceGetByPCIBusId, bus) == 1);
  INVALID(hipDeviceGetPCIBusId(bus, 12, 1));
  INVALID(hipDeviceGetAttribute(&major, hipDeviceAttribute_t(5000), 0));
  FAILS(hipErrorInvalidDevice, hipSetDevice(2));
  FAILS(hipErrorInvalidDevice, hipDeviceGetAttribute(&major, hipDeviceAttributeWarpSize, -1));

  OK(hipSetDevice(1));
  facts<<<1, 1>>>(seen);
  OK(hipDeviceSynchronize());
  CHECK(seen[1] == 7);
  std::thread([] {
    int order[] = {1, 0};
    CHECK(GET(int, hipGetDevice) == 0);
    OK(hipSetValidDevices(order, 2));
    CHECK(GET(int, hipGetDevice) == 1);
  }).join();
  OK(hipSetDevice(0));
}

void settings() {
  OK(hipSetDeviceFlags(hipDeviceScheduleYield));
  CHECK(GET(unsigned, hipGetDeviceFlags) == hipDeviceScheduleYield);
  CHECK(GET(unsigned, hipCtxGetFlags) == hipDeviceScheduleYield);
  INVALID(hipSetDeviceFlags(hipDeviceScheduleYield | hipDeviceScheduleSpin));
  OK(hipDeviceSetLimit(hipLimitStackSize, 4096));
  CHECK(GET(size_t, hipDeviceGetLimit, hipLimitStackSize) == 4096);
  INVALID(hipDeviceSetLimit(hipLimitStackSize, size_t{1} << 40));
  INVALID(hipDeviceSetLimit(hipLimit_t(0xffff), 1));
  FAILS(hipErrorUnsupportedLimit, hipDeviceSetLimit(hipLimit_t(-1), 1));
  OK(hipDeviceSetCacheConfig(hipFuncCachePreferL1));
  CHECK(GET(hipFuncCache_t, hipCtxGetCacheConfig) == hipFuncCachePreferL1);
  OK(hipCtxSetCacheConfig(hipFuncCachePreferEqual));
  CHECK(GET(hipFuncCache_t, hipDeviceGetCacheConfig) == hipFuncCachePreferEqual);
  OK(hipDeviceSetSharedMemConfig(hipSharedMemBankSizeEightByte));
  INVALID(hipCtxSetSharedMemConfig(hipSharedMemConfig(3)));
  CHECK(GET(hipSharedMemConfig, hipDeviceGetSharedMemConfig) == hipSharedMemBankSizeFourByte);
  CHECK(GET(hipSharedMemConfig, hipCtxGetSharedMemConfig) == hipSharedMemBankSizeFourByte);

  void* memory = GET(void*, hipMalloc, 100);
  hipStream_t stream = GET(hipStream_t, hipStreamCreate);
  OK(hipDeviceReset());
  INVALID(hipFree(memory));
  FAILS(hipErrorContextIsDestroyed, hipStreamQuery(stream));
  CHECK(GET(hipFuncCache_t, hipDeviceGetCacheConfig) == hipFuncCachePreferNone);
}

void copies_wait_for_the_gpu_that_owns_the_memory() {
  OK(hipSetDevice(1));
  int* word = on_device(Ints{1});
  Gate gate(nullptr);
  append<<<1, 1>>>(word, 2);
  OK(hipSetDevice(0));
  std::thread opener([&] { std::this_thread::sleep_for(std::chrono::milliseconds(50)), gate.open(); });
  CHECK(fetch(word, 1)[0] == 12);
  opener.join();
}

void peers_and_contexts() {
  CHECK(GET(int, hipDeviceCanAccessPeer, 0, 1) == 1 && GET(int, hipDeviceCanAccessPeer, 1, 1) == 0);
  CHECK(GET(int, hipDeviceGetP2PAttribute, hipDevP2PAttrAccessSupported, 0, 1) == 1);
  uint32_t link, hops;
  OK(hipExtGetLinkTypeAndHopCount(0, 1, &link, &hops));
  CHECK(hops == 1);
  hipCtx_t second = GET(hipCtx_t, hipDevicePrimaryCtxRetain, 1), first = GET(hipCtx_t, hipCtxCreate, 0, 0);
  OK(hipDeviceEnablePeerAccess(1, 0));
  FAILS(hipErrorPeerAccessAlreadyEnabled, hipCtxEnablePeerAccess(second, 0));
  OK(hipCtxDisablePeerAccess(second));
  FAILS(hipErrorPeerAccessNotEnabled, hipDeviceDisablePeerAccess(1));

  OK(hipCtxPushCurrent(second));
  CHECK(GET(int, hipCtxGetDevice) == 1 && GET(hipCtx_t, hipCtxPopCurrent) == second);
  CHECK(GET(hipCtx_t, hipCtxGetCurrent) == first);
  OK(hipCtxSetCurrent(second));
  OK(hipFree(GET(void*, hipMalloc, 1)));
  OK(hipCtxSynchronize());
  unsigned flags;
  CHECK(ASK(int, hipDevicePrimaryCtxGetState, 1, &flags) == 1 && ASK(int, hipDevicePrimaryCtxGetState, 0, &flags) == 0);
  CHECK(ASK(int, hipCtxGetApiVersion, second) == GET(int, hipDriverGetVersion));
  FAILS(hipErrorContextAlreadyInUse, hipDevicePrimaryCtxSetFlags(1, 0));
  OK(hipDevicePrimaryCtxReset(1));
  OK(hipDevicePrimaryCtxRelease(1));
  OK(hipCtxDestroy(second));
  FAILS(hipErrorInvalidContext, hipCtxPopCurrent(nullptr));
  FAILS(hipErrorInvalidContext, hipCtxPushCurrent(hipCtx_t(&flags)));
}

void library() {
  using std::string;
  CHECK(hipGetErrorName(hipErrorNotReady) == string("hipErrorNotReady"));
  CHECK(hipGetErrorString(hipErrorOutOfMemory) == string("out of memory"));
  CHECK(ASK(const char*, hipDrvGetErrorName, hipSuccess) == string("hipSuccess"));
  CHECK(ASK(const char*, hipDrvGetErrorString, hipErrorInvalidValue) == string("invalid argument"));
  CHECK(hipApiName(1) == string("__hipPopCallConfiguration") && hipApiName(0) == string("unknown"));
  CHECK(__gnu_h2f_ieee(0xc100) == -2.5f && __gnu_f2h_ieee(-2.5f) == 0xc100);
  CHECK(strstr(amd_dbgapi_get_build_name(), "rosehip") && strstr(amd_dbgapi_get_git_hash(), "rosehip"));
  CHECK(amd_dbgapi_get_build_id() == size_t(GET(int, hipRuntimeGetVersion)));

  void* function;
  hipDriverProcAddressQueryResult outcome;
  OK(hipGetProcAddress("hipGetDeviceProperties", &function, 604, 0, &outcome));
  CHECK(GET(hipDeviceProp_t, (decltype(&hipGetDeviceProperties)(function)), 0).maxThreadsPerBlock == 1024);
  INVALID(hipGetProcAddress("malloc", &function, 604, 0, &outcome));
  CHECK(outcome == HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}

int main() {
  OK(hipInit(0));
  properties();
  settings();
  copies_wait_for_the_gpu_that_owns_the_memory();
  peers_and_contexts();
  library();
}
