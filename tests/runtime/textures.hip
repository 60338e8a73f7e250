// Texture objects, surfaces and registered texture references. Each texel holds its own index unless a test says so.
#include <numeric>

#include "check.h"

using Texture = hipTextureObject_t;
texture<float, 2> plane;
texture<float, 1> line;

// HIP's headers have no surface references, but the compiler registers them.
template <class T, int dimensions> struct __attribute__((device_builtin_surface_type)) Surface : surfaceReference {};
Surface<float, 2> registered_surface;

template <class Read> __global__ void evaluate(float* out, Read read) { *out = read(); }

template <class Read> float on_gpu(Read read) {
  static float* out = (float*)pinned();
  evaluate<<<1, 1>>>(out, read);
  OK(hipDeviceSynchronize());
  return *out;
}

#define READ(...) on_gpu([=] __device__ { return float(__VA_ARGS__); })

template <class T> void fill(hipArray_t array, T first) {
  hipExtent size;
  OK(hipArrayGetInfo(nullptr, &size, nullptr, array));
  size = {size.width, size.height ?: 1, size.depth ?: 1};
  std::vector<T> texels(size.width * size.height * size.depth);
  std::iota(texels.begin(), texels.end(), first);
  hipMemcpy3DParms copy{nullptr, {}, {texels.data(), size.width * sizeof(T), size.width, size.height}, array, {}, {}, size, hipMemcpyDefault};
  OK(hipMemcpy3D(&copy));
}

template <class T = float> hipResourceDesc array_of(hipExtent size, unsigned flags = 0, T first = 0) {
  const auto format = hipCreateChannelDesc<T>();
  hipResourceDesc resource{hipResourceTypeArray};
  OK(hipMalloc3DArray(&resource.res.array.array, &format, size, flags));
  fill(resource.res.array.array, first);
  return resource;
}

Texture create(hipResourceDesc resource, hipTextureDesc settings = {}, const hipResourceViewDesc* view = nullptr) {
  return GET(Texture, hipCreateTextureObject, &resource, &settings, view);
}

hipTextureDesc normalized(hipTextureAddressMode mode, hipTextureFilterMode filter = hipFilterModePoint) {
  hipTextureDesc settings{{mode, mode, mode}, filter};
  settings.normalizedCoords = 1;
  return settings;
}

void shapes() {
  Texture t = create(array_of({4, 3, 2}));
  CHECK(READ(tex3D<float>(t, 1.9f, 2.f, 1.f)) == 21 && READ(tex3D<float>(t, -5.f, 7.f, 0.f)) == 8);
  t = create(array_of({4, 0, 3}, hipArrayLayered));
  CHECK(READ(tex1DLayered<float>(t, 3.f, 2)) == 11);
  const hipResourceViewDesc last_layer{hipResViewFormatNone, 2, 2, 3, 0, 0, 2, 2};
  const hipResourceDesc layers = array_of({2, 2, 3}, hipArrayLayered);
  t = create(layers);
  CHECK(READ(tex2DLayered<float>(t, 1.f, 0.f, 1)) == 5);
  t = create(layers, {}, &last_layer);
  CHECK(READ(tex2DLayered<float>(t, 1.f, 0.f, 0)) == 9 && GET(hipResourceViewDesc, hipGetTextureObjectResourceViewDesc, t).firstLayer == 2);
  t = create(array_of({2, 2, 6}, hipArrayCubemap));
  CHECK(READ(texCubemap<float>(t, 1.f, .5f, .5f)) == 0 && READ(texCubemap<float>(t, .5f, -.5f, 1.f)) == 19);
  // Each texel of each face, in the directions that CUDA and OpenGL define.
  for (int texel = 0; texel < 24; texel++) {
    const float s = texel & 1 ? .5f : -.5f, u = texel & 2 ? .5f : -.5f;
    const float3 to = std::vector<float3>{{1, -u, -s}, {-1, -u, s}, {s, 1, u}, {s, -1, -u}, {s, -u, 1}, {-s, -u, -1}}[texel / 4];
    CHECK(READ(texCubemap<float>(t, to.x, to.y, to.z)) == texel);
  }
  t = create(array_of({2, 2, 12}, hipArrayCubemap | hipArrayLayered), normalized(hipAddressModeClamp, hipFilterModeLinear));
  CHECK(READ(texCubemapLayered<float>(t, -1.f, .5f, .25f, 1)) == 28.75f);
  t = create(array_of({1, 1, 12}, hipArrayCubemap | hipArrayLayered), normalized(hipAddressModeClamp));
  CHECK(READ(texCubemapLayered<float>(t, 0.f, -1.f, 0.f, 1)) == 9);
  t = create(array_of({4, 4, 0}, hipArrayTextureGather));
  constexpr int red = 1;  // in these headers
  CHECK(READ(tex2Dgather<float4>(t, 2.f, 1.f, red).x) == 5 && READ(tex2Dgather<float4>(t, 2.f, 1.f, red).z) == 2);
}

void modes_and_formats() {
  const hipResourceDesc row = array_of<float>({25, 0, 0}, 0, 1);
  Texture t = create(row, normalized(hipAddressModeWrap));
  CHECK(READ(tex1D<float>(t, 5.5f / 25)) == 6 && READ(tex1D<float>(t, -.01f)) == 25);
  t = create(row, normalized(hipAddressModeMirror));
  CHECK(READ(tex1D<float>(t, -.05f)) == 2);
  t = create(row, {{hipAddressModeBorder}, hipFilterModeLinear});
  CHECK(READ(tex1D<float>(t, 2.75f)) == 3.25 && READ(tex1D<float>(t, 25.f)) == 12.5);
  CHECK(GET(hipTextureDesc, hipGetTextureObjectTextureDesc, t).filterMode == hipFilterModeLinear);
  CHECK(GET(hipResourceDesc, hipGetTextureObjectResourceDesc, t).res.array.array == row.res.array.array);
  OK(hipDestroyTextureObject(t));
  INVALID(hipDestroyTextureObject(t));

  const hipResourceDesc bytes = array_of<signed char>({2, 0, 0}, 0, -127);
  t = create(bytes);
  CHECK(READ(tex1D<int>(t, 1.f)) == -126);
  t = create(bytes, {{}, hipFilterModePoint, hipReadModeNormalizedFloat});
  CHECK(READ(tex1D<float>(t, 0.f)) == -1);

  HIP_RESOURCE_DESC linear{HIP_RESOURCE_TYPE_LINEAR};
  linear.res.linear = {on_device(std::vector<uint16_t>{0, 0, 0x3c00, 0xc100}), HIP_AD_FORMAT_HALF, 2, 8};
  HIP_TEXTURE_DESC settings{{}, HIP_TR_FILTER_MODE_POINT, HIP_TRSF_READ_AS_INTEGER};
  OK(hipTexObjectCreate(&t, &linear, &settings, nullptr));
  CHECK(READ(tex1Dfetch<float2>(t, 1).y) == -2.5 && READ(tex1Dfetch<float2>(t, 2).x) == 0);
  CHECK(READ(tex1D<float2>(t, 1.f).y) == -2.5);
  CHECK(GET(HIP_RESOURCE_DESC, hipTexObjectGetResourceDesc, t).res.linear.numChannels == 2);
  CHECK(GET(HIP_TEXTURE_DESC, hipTexObjectGetTextureDesc, t).flags == HIP_TRSF_READ_AS_INTEGER);
  CHECK(GET(HIP_RESOURCE_VIEW_DESC, hipTexObjectGetResourceViewDesc, t).format == HIP_RES_VIEW_FORMAT_NONE);
  OK(hipTexObjectDestroy(t));
  linear.res.linear.sizeInBytes = 12;
  INVALID(hipTexObjectCreate(&t, &linear, &settings, nullptr));
}

// Level n starts at 100 n.
hipMipmappedArray_t mipmaps() {
  const auto format = hipCreateChannelDesc<float>();
  hipResourceDesc resource{hipResourceTypeMipmappedArray};
  auto& array = resource.res.mipmap.mipmap;
  INVALID(hipMallocMipmappedArray(&array, &format, {8, 4, 0}, 5));
  OK(hipMallocMipmappedArray(&array, &format, {8, 4, 0}, 4));
  for (int level = 0; level < 4; level++) fill(GET(hipArray_t, hipGetMipmappedArrayLevel, array, level), 100.f * level);
  CHECK(array->width == 8 && array->max_mipmap_level == 3);
  hipTextureDesc settings = normalized(hipAddressModeClamp);
  settings.mipmapFilterMode = hipFilterModeLinear, settings.maxMipmapLevelClamp = 2;
  Texture t = create(resource, settings);
  CHECK(READ(tex2DLod<float>(t, .9f, .9f, 1)) == 107 && READ(tex2DLod<float>(t, 0, 0, 1.25f)) == 125);
  CHECK(READ(tex2DLod<float>(t, 0, 0, 3)) == 200);
  CHECK(READ(tex2DGrad<float>(t, 0, 0, make_float2(.25f, 0), make_float2(0, .1f))) == 100);
  return array;
}

void surfaces() {
  const hipResourceDesc resource = array_of<short>({3, 2, 0}, hipArraySurfaceLoadStore);
  hipSurfaceObject_t s = GET(hipSurfaceObject_t, hipCreateSurfaceObject, &resource);
  CHECK(on_gpu([=] __device__ {
    short value;
    surf2Dread(&value, s, 4, 1);
    surf2Dwrite(short(-value), s, 2, 0);
    return float(value);
  }) == 5);
  Texture t = create(resource);
  CHECK(READ(tex2D<int>(t, 1.f, 0.f)) == -5);
  OK(hipDestroySurfaceObject(s));
  CHECK(GET(size_t, hipGetSymbolSize, (const void*)&registered_surface) == sizeof(surfaceReference));
}

void references(hipMipmappedArray_t levels) {
  std::vector<float> texels(128);
  std::iota(texels.begin(), texels.end(), 0);
  float* memory = on_device(texels);
  CHECK(GET(size_t, hipBindTexture, line, memory + 3) == 12 && GET(size_t, hipGetTextureAlignmentOffset, &line) == 12);
  CHECK(READ(tex1Dfetch(line, 127)) == 127 && GET(const textureReference*, hipGetTextureReference, &line) == &line);
  OK(hipBindTexture2D(nullptr, plane, memory, 2, 2, 256));
  CHECK(READ(tex2D(plane, 1, 1)) == 65);
  OK(hipBindTextureToArray(plane, array_of({2, 2, 0}).res.array.array));
  CHECK(READ(tex2D(plane, 1, 1)) == 3);
  plane.normalized = 1, plane.maxMipmapLevelClamp = 3;
  OK(hipBindTextureToMipmappedArray(plane, levels));
  CHECK(READ(tex2DLod(plane, 0, 0, 3)) == 300);
  OK(hipUnbindTexture(plane));
  CHECK(plane.textureObject == nullptr);
}

int main() {
  shapes();
  modes_and_formats();
  surfaces();
  references(mipmaps());
}
