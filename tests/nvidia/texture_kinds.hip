// Launches one lookup for each of several kinds of texture. The driver that runs this only prints their PTX.
#include "../runtime/check.h"

template <class T> __global__ void look_up(T* out, hipTextureObject_t texture) {
  out[threadIdx.x] = tex2D<T>(texture, threadIdx.x * .3f, blockIdx.x * .7f);
}

template <class Stored, class Read> void launch(hipTextureFilterMode filter, hipTextureReadMode mode, int width = 9) {
  const auto format = hipCreateChannelDesc<Stored>();
  hipResourceDesc resource{hipResourceTypeArray};
  OK(hipMallocArray(&resource.res.array.array, &format, width, 8));
  const hipTextureDesc settings{{hipAddressModeClamp, hipAddressModeClamp}, filter, mode};
  const auto texture = GET(hipTextureObject_t, hipCreateTextureObject, &resource, &settings, nullptr);
  Read* out;
  OK(hipMalloc(&out, 64 * sizeof(Read)));
  look_up<<<1, 64>>>(out, texture);
  OK(hipDeviceSynchronize());
}

int main() {
  launch<float, float>(hipFilterModePoint, hipReadModeElementType);
  launch<float, float>(hipFilterModeLinear, hipReadModeElementType);
  launch<short, float>(hipFilterModeLinear, hipReadModeNormalizedFloat);
  launch<uchar4, float4>(hipFilterModeLinear, hipReadModeNormalizedFloat);
  // These have aligned rows.
  launch<float, float>(hipFilterModePoint, hipReadModeElementType, 16);
  launch<short, float>(hipFilterModeLinear, hipReadModeNormalizedFloat, 16);
  launch<float, float>(hipFilterModeLinear, hipReadModeElementType, 16);
  launch<uchar4, float4>(hipFilterModeLinear, hipReadModeNormalizedFloat, 16);
}
