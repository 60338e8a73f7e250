// What differs between HIP 5, 6 and 7. Built against each one's headers.
#include <chrono>
#include <thread>

#include "graph.h"

// The third node follows one of the other two.
hipGraph_t follower_of(int leader, int* word) {
  hipGraph_t graph = new_graph();
  const Node roots[] = {add_append(graph, word, 1), add_append(graph, word, 2)};
  add_append(graph, word, 3, {roots[leader]});
  return graph;
}

int main() {
  constexpr int major = HIP_VERSION_MAJOR;
  CHECK(GET(int, hipRuntimeGetVersion) / 10'000'000 == major);
  FAILS(major >= 7 ? hipSuccess : hipErrorInvalidValue, hipFreeAsync(nullptr, nullptr));
  const auto properties = GET(hipDeviceProp_t, hipGetDeviceProperties, 0);
  CHECK(!strcmp(properties.gcnArchName, GPU) && properties.warpSize == 32);
  CHECK(properties.maxTexture2D[1] == (HAS_TEXTURES ? 16384 : 0));
  CHECK(GET(int, hipChooseDevice, &properties) == 0);

  int *device = on_device(Ints{1, 2, 3, 4}), host[2];
  hipPointerAttribute_t attributes = GET(hipPointerAttribute_t, hipPointerGetAttributes, device);
  CHECK(attributes.type == hipMemoryTypeDevice);
  FAILS(major == 5 ? hipErrorInvalidValue : hipSuccess, hipPointerGetAttributes(&attributes, host));
  FAILS(major < 7 ? hipErrorInvalidValue : hipSuccess, hipPointerGetAttributes(&attributes, nullptr));
  hipCtx_t context;
  FAILS(major < 7 ? hipErrorNotSupported : hipSuccess,
        hipPointerGetAttribute(&context, HIP_POINTER_ATTRIBUTE_CONTEXT, device));

  // From HIP 6 on, even an asynchronous copy between pinned buffers has ended on return.
  int *from = pinned(9), *to = pinned();
  Gate gate(nullptr);
  std::thread opener([&] { std::this_thread::sleep_for(std::chrono::milliseconds(50)), gate.open(); });
  OK(hipMemcpyAsync(to, from, sizeof *to, hipMemcpyHostToHost, nullptr));
  CHECK(major == 5 || *to == 9);
  opener.join();

  HIP_MEMCPY3D copy{};
  copy.srcMemoryType = hipMemoryTypeDevice, copy.srcDevice = device, copy.srcXInBytes = 4, copy.srcPitch = 8;
  copy.dstMemoryType = hipMemoryTypeHost, copy.dstHost = host, copy.WidthInBytes = 4, copy.Height = 2, copy.Depth = 1;
  OK(hipDrvMemcpy3D(&copy));
  CHECK(host[0] == 2 && host[1] == 4);

  append<<<1, 2048>>>(device, 1);
  const hipError_t too_large = major < 7 ? hipErrorInvalidValue : hipErrorInvalidConfiguration;
  FAILS(too_large, hipPeekAtLastError());
  OK(hipSetDevice(0));
#if HIP_VERSION_MAJOR > 5
  OK(hipExtGetLastError());
#endif
  FAILS(major < 7 ? hipSuccess : too_large, hipGetLastError());
  OK(hipGetLastError());

  Node blamed;
  hipGraphExecUpdateResult result;
  hipGraphExec_t executable = instantiate(follower_of(0, device));
  OK(hipGraphExecUpdate(executable, follower_of(0, device), &blamed, &result));
  FAILS(major < 7 ? hipSuccess : hipErrorGraphExecUpdateFailure, hipGraphExecUpdate(executable, follower_of(1, device), &blamed, &result));

#if HIP_VERSION_MAJOR == 5
  const auto format = hipCreateChannelDesc<float2>();
  if (HAS_TEXTURES) {
    hipArray* array = GET(hipArray*, hipMallocArray, &format, 5, 6);
    CHECK(array->width == 5 && array->height == 6 && array->desc.y == 32 && array->NumChannels == 2);
  }
#endif
  append<<<1, 1>>>(device, 2);
  CHECK(fetch(device, 1)[0] == 12);
}
