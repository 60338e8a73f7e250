// Filtered lookups in planes, which a card leaves to its texture units if their rows are aligned.
#include <cmath>

#include "../runtime/check.h"

constexpr int HEIGHT = 5, POINTS = 256;

__host__ __device__ float2 point(int index) { return {index * .0113f - .9f, index % 37 * .083f - 1.1f}; }

__global__ void look_up(hipTextureObject_t first, hipTextureObject_t second, float2 scale, float4* out) {
  const float2 at = point(threadIdx.x) * scale;
  const float2 pair = tex2D<float2>(first, at.x, at.y);
  out[threadIdx.x] = {pair.x, pair.y, tex2D<float2>(second, at.x, at.y).y, 0};
}

// Levels lie between 0 and 1, and units keep eight bits of each weight.
constexpr float TOLERANCE = .01f;
float level(int x, int y, int channel) { return (x * 7 + y * 13 + channel * 5) % 16 / 15.f; }

int fold(hipTextureAddressMode mode, int at, int size) {
  const int within = (at % (2 * size) + 2 * size) % (2 * size);
  if (mode == hipAddressModeWrap) return within % size;
  if (mode == hipAddressModeMirror) return std::min(within, 2 * size - 1 - within);
  return mode == hipAddressModeClamp ? std::min(std::max(at, 0), size - 1) : at;
}

float expected(const hipTextureDesc& settings, int width, float2 at, int channel) {
  const float u = at.x * width - .5f, v = at.y * HEIGHT - .5f;
  float sum = 0;
  for (int x : {int(std::floor(u)), int(std::floor(u)) + 1}) {
    for (int y : {int(std::floor(v)), int(std::floor(v)) + 1}) {
      const int column = fold(settings.addressMode[0], x, width), row = fold(settings.addressMode[1], y, HEIGHT);
      if (column < 0 || column >= width || row < 0 || row >= HEIGHT) continue;
      sum += (1 - std::abs(u - x)) * (1 - std::abs(v - y)) * level(column, row, channel);
    }
  }
  return sum;
}

template <class T> hipTextureObject_t plane(hipTextureDesc settings, int width, int first_channel) {
  constexpr bool is_float = std::is_same_v<T, float>;
  std::vector<T> texels;
  for (int at = 0; at < 2 * width * HEIGHT; at++) {
    texels.push_back(level(at / 2 % width, at / 2 / width, first_channel + at % 2) * (is_float ? 1 : T(-1)) + (is_float ? 0 : .5f));
  }
  const int bits = 8 * sizeof(T), row = 2 * width * sizeof(T);
  const hipChannelFormatDesc format{bits, bits, 0, 0, is_float ? hipChannelFormatKindFloat : hipChannelFormatKindUnsigned};
  hipResourceDesc resource{hipResourceTypeArray};
  OK(hipMallocArray(&resource.res.array.array, &format, width, HEIGHT));
  OK(hipMemcpy2DToArray(resource.res.array.array, 0, 0, texels.data(), row, row, HEIGHT, hipMemcpyHostToDevice));
  settings.readMode = is_float ? hipReadModeElementType : hipReadModeNormalizedFloat;
  return GET(hipTextureObject_t, hipCreateTextureObject, &resource, &settings, nullptr);
}

template <class T> void check(hipTextureAddressMode across, hipTextureAddressMode down, bool is_normalized) {
  static float4* out = GET(float4*, hipMalloc, POINTS * sizeof(float4));
  hipTextureDesc settings{{across, down}, hipFilterModeLinear};
  settings.normalizedCoords = is_normalized;
  for (int width : {16, 9, 32}) {
    const float2 scale = is_normalized ? float2{1, 1} : float2{float(width), HEIGHT};
    look_up<<<1, POINTS>>>(plane<T>(settings, width, 0), plane<T>(settings, width, 1), scale, out);
    float4 found[POINTS];
    OK(hipMemcpy(found, out, sizeof found, hipMemcpyDeviceToHost));
    for (int index = 0; index < POINTS; index++) {
      const float channels[] = {found[index].x, found[index].y, found[index].z};
      for (int at = 0; at < 3; at++) CHECK(std::abs(channels[at] - expected(settings, width, point(index), at)) < TOLERANCE);
    }
  }
}

int main() {
  check<float>(hipAddressModeClamp, hipAddressModeBorder, false);
  check<float>(hipAddressModeWrap, hipAddressModeMirror, true);
  check<uint8_t>(hipAddressModeMirror, hipAddressModeClamp, true);
  check<uint16_t>(hipAddressModeBorder, hipAddressModeClamp, false);
}
