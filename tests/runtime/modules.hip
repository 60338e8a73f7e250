// Usage: modules CODE_OBJECT. Loading, variables, launches and texture references of modules.
#include <hip/hip_runtime.h>
#include <hip/hip_ext.h>
#include <dlfcn.h>
#include <malloc.h>

#include <fstream>
#include <iterator>

#include "check.h"

int* out;

hipFunction_t function(hipModule_t module, const char* name) { return GET(hipFunction_t, hipModuleGetFunction, module, name); }

template <class... Arguments> void launch(hipFunction_t function, Arguments... arguments) {
  void* pointers[] = {&arguments...};
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers, nullptr));
}

void loading(const char* path) {
  std::ifstream file(path);
  std::vector<char> image{std::istreambuf_iterator<char>(file), {}};
  hipModule_t modules[] = {GET(hipModule_t, hipModuleLoad, path), GET(hipModule_t, hipModuleLoadData, image.data()),
                           GET(hipModule_t, hipModuleLoadDataEx, image.data(), 0, nullptr, nullptr)};
  for (hipModule_t module : modules) {
    size_t size;
    void* counter = GET(void*, hipModuleGetGlobal, &size, module, "counter");
    *(int*)GET(void*, hipModuleGetGlobal, nullptr, module, "shared") += 1;
    CHECK(size == 4 && GET(void*, hipModuleGetGlobal, &size, module, "sizes") && size == 6);
    CHECK(fetch((int*)counter, 1)[0] == 5);
    hipFunction_t count = function(module, "count");
    FAILS(hipErrorNotFound, hipModuleGetFunction(&count, module, "absent"));
    Gate gate(nullptr);
    launch(count, out, char{2});
    OK(hipModuleUnload(module));  // the launch is still queued
    gate.open();
    CHECK(fetch(out, 2) == Ints{7, 7});
    FAILS(hipErrorNotFound, hipModuleUnload(module));
    FAILS(hipErrorInvalidHandle, hipModuleLaunchKernel(count, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  }

  size_t heap = 0;
  for (int round = 0; round < 500; round++) {
    hipModule_t module = GET(hipModule_t, hipModuleLoadData, image.data());
    launch(function(module, "count"), out, char{1});
    OK(hipDeviceSynchronize());
    OK(hipModuleUnload(module));
    if (round == 50) heap = mallinfo2().uordblks;
  }
  CHECK(mallinfo2().uordblks < heap + 32768);
  FAILS(hipErrorFileNotFound, hipModuleLoad(modules, "/absent"));
  FAILS(hipErrorInvalidImage, hipModuleLoadData(modules, ""));
}

void launches(hipModule_t module) {
  struct { int* out; char step; } packed{out, 1};
  size_t size = sizeof packed;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  hipFunction_t count = function(module, "count");
  OK(hipModuleLaunchKernel(count, 6, 1, 1, 2, 1, 1, 0, nullptr, nullptr, extra));
  CHECK(fetch(out, 4) == Ints{6, 6, 6, 2});
  INVALID(hipModuleLaunchKernel(count, 1, 1, 1, 1, 1, 1, 0, nullptr, extra, extra));
  int total = 6;
  for (const char* name : {"hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel",
                           "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j",
                           "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_"}) {
    auto by_work_items = decltype(&hipExtModuleLaunchKernel)(dlvsym(RTLD_DEFAULT, name, "hip_4.2"));
    OK(by_work_items(count, 6, 1, 1, 2, 1, 1, 0, nullptr, nullptr, extra, nullptr, nullptr, 0));
    total++;
    CHECK(fetch(out, 4) == Ints{total, total, 3, 2});
  }
}

void texture_references(hipModule_t module) {
  auto *plane = GET(textureReference*, hipModuleGetTexRef, module, "plane"), *line = GET(textureReference*, hipModuleGetTexRef, module, "line");
  auto sample = [&](float x, float y) {
    launch(function(module, "read_plane"), out, x, y);
    return fetch((float*)out, 1)[0];
  };
  std::vector<float> texels(128);
  texels[0] = 1, texels[1] = 2, texels[64] = 3, texels[65] = 4;
  HIP_ARRAY_DESCRIPTOR description{2, 2, HIP_AD_FORMAT_FLOAT, 1};
  float* rows = on_device(texels);
  OK(hipTexRefSetAddress2D(plane, &description, rows, 256));
  CHECK(sample(0, 9) == 3 && GET(void*, hipTexRefGetAddress, plane) == rows);

  hipArray_t array = GET(hipArray_t, hipArrayCreate, &description);
  OK(hipMemcpy2DToArray(array, 0, 0, texels.data(), 256, 8, 2, hipMemcpyHostToDevice));
  OK(hipTexRefSetFlags(plane, HIP_TRSF_NORMALIZED_COORDINATES));
  OK(hipTexRefSetAddressMode(plane, 0, hipAddressModeWrap));
  OK(hipTexRefSetFilterMode(plane, hipFilterModeLinear));
  OK(hipTexRefSetArray(plane, array, HIP_TRSA_OVERRIDE_FORMAT));
  CHECK(sample(1, 0.25) == 1.5 && GET(hipArray_t, hipTexRefGetArray, plane) == array);
  CHECK(GET(unsigned, hipTexRefGetFlags, plane) == HIP_TRSF_NORMALIZED_COORDINATES);
  CHECK(GET(hipTextureAddressMode, hipTexRefGetAddressMode, plane, 0) == hipAddressModeWrap);
  CHECK(GET(hipTextureFilterMode, hipTexRefGetFilterMode, plane) == hipFilterModeLinear);

  HIP_ARRAY3D_DESCRIPTOR levels{2, 2, 0, HIP_AD_FORMAT_FLOAT, 1, 0};
  auto mipmaps = GET(hipMipmappedArray_t, hipMipmappedArrayCreate, &levels, 2);
  OK(hipMemcpyHtoA(GET(hipArray_t, hipMipmappedArrayGetLevel, mipmaps, 1), 0, &texels[65], 4));
  float color[4] = {1, 2, 3, 4}, back[4], most;
  OK(hipTexRefSetMipmapFilterMode(plane, hipFilterModeLinear));
  OK(hipTexRefSetMipmapLevelBias(plane, 1));
  OK(hipTexRefSetMipmapLevelClamp(plane, 0.5, 1));
  OK(hipTexRefSetMaxAnisotropy(plane, 2));
  OK(hipTexRefSetBorderColor(plane, color));
  OK(hipTexRefSetMipmappedArray(plane, mipmaps, HIP_TRSA_OVERRIDE_FORMAT));
  CHECK(sample(0.1, 0.1) == 4 && GET(hipMipmappedArray_t, hipTexRefGetMipMappedArray, plane) == mipmaps);
  CHECK(GET(hipTextureFilterMode, hipTexRefGetMipmapFilterMode, plane) == hipFilterModeLinear);
  CHECK(GET(float, hipTexRefGetMipmapLevelBias, plane) == 1 && GET(int, hipTexRefGetMaxAnisotropy, plane) == 2);
  CHECK(GET(float, hipTexRefGetMipmapLevelClamp, &most, plane) == 0.5 && most == 1);
  OK(hipTexRefGetBorderColor(back, plane));
  CHECK(back[3] == 4);
  OK(hipMipmappedArrayDestroy(mipmaps));

  int channels;
  OK(hipTexRefSetFormat(line, HIP_AD_FORMAT_SIGNED_INT16, 1));
  OK(hipTexRefSetFlags(line, HIP_TRSF_READ_AS_INTEGER));
  CHECK(GET(hipArray_Format, hipTexRefGetFormat, &channels, line) == HIP_AD_FORMAT_SIGNED_INT16 && channels == 1);
  CHECK(GET(size_t, hipTexRefSetAddress, line, on_device(std::vector<short>{1, -2}), 4) == 0);
  launch(function(module, "read_line"), out, 1);
  CHECK(fetch(out, 1)[0] == -2);

  FAILS(hipErrorNotFound, hipModuleGetTexRef(&line, module, "counter"));
  OK(hipModuleUnload(module));
  FAILS(hipErrorNotFound, hipModuleGetTexRef(&line, module, "line"));
}

int main(int, char** arguments) {
  out = on_device(Ints(4));
  loading(arguments[1]);
  hipModule_t module = GET(hipModule_t, hipModuleLoad, arguments[1]);
  launches(module);
  if (HAS_TEXTURES) texture_references(module);
}
