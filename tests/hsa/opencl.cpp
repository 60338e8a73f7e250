// Uses AMD's OpenCL: a range with an offset, printf, and images in each order of channels.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

#include "check.h"

static const char* source = R"(
  kernel void ids(global int* out) {
    out[get_global_id(0) - 5] = get_global_id(0) * 10 + get_work_dim();
    if (get_global_id(0) == 7) printf("thread %d\n", 7);
  }
  kernel void swap(read_only image2d_t in, write_only image2d_t out, global float4* seen, sampler_t sampler) {
    seen[0] = read_imagef(in, (int2)(1, 0)) * 255;
    seen[1] = read_imagef(in, sampler, (float2)(1, 0.5f)) * 255;
    write_imagef(out, (int2)(0, 0), (float4)(1, 2, 3, 4) / 255);
  })";

struct Order { cl_channel_order order; int channels; float read[4]; unsigned char written[4]; };

static const Order orders[] = {
    {CL_RGBA, 4, {10, 20, 30, 40}, {1, 2, 3, 4}}, {CL_BGRA, 4, {30, 20, 10, 40}, {3, 2, 1, 4}},
    {CL_ARGB, 4, {20, 30, 40, 10}, {4, 1, 2, 3}}, {CL_RG, 2, {10, 20, 0, 255}, {1, 2}},
    {CL_A, 1, {0, 0, 0, 10}, {4}},                {CL_LUMINANCE, 1, {10, 10, 10, 255}, {1}},
    {CL_INTENSITY, 1, {10, 10, 10, 10}, {1}}};

int main() {
  cl_platform_id platform;
  cl_device_id device;
  OK(clGetPlatformIDs(1, &platform, nullptr));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr));
  auto context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  auto queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
  auto program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  OK(clBuildProgram(program, 1, &device, "-cl-std=CL2.0", nullptr, nullptr));
  auto buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, nullptr, nullptr);

  auto ids = clCreateKernel(program, "ids", nullptr);
  size_t offset = 5, threads = 300, one = 1;
  int results[300];
  OK(clSetKernelArg(ids, 0, sizeof buffer, &buffer));
  OK(clEnqueueNDRangeKernel(queue, ids, 1, &offset, &threads, nullptr, 0, nullptr, nullptr));
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof results, results, 0, nullptr, nullptr));
  CHECK(results[0] == 51 && results[299] == 3041);

  auto swap = clCreateKernel(program, "swap", nullptr);
  auto sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, nullptr);
  for (const Order& order : orders) {
    // The first texel is black, so a sample between the two has half of the second.
    unsigned char texels[8] = {}, written[4] = {};
    for (int i = 0; i < order.channels; i++) texels[order.channels + i] = 10 * (i + 1);
    cl_image_format format{order.order, CL_UNORM_INT8};
    cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 2, 1};
    cl_mem arguments[] = {clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, texels, nullptr),
                          clCreateImage(context, 0, &format, &shape, nullptr, nullptr), buffer};
    for (int i = 0; i < 3; i++) OK(clSetKernelArg(swap, i, sizeof(cl_mem), arguments + i));
    OK(clSetKernelArg(swap, 3, sizeof sampler, &sampler));
    OK(clEnqueueNDRangeKernel(queue, swap, 1, nullptr, &one, nullptr, 0, nullptr, nullptr));
    float seen[8];
    size_t origin[3] = {}, region[] = {1, 1, 1};
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof seen, seen, 0, nullptr, nullptr));
    OK(clEnqueueReadImage(queue, arguments[1], CL_TRUE, origin, region, 0, 0, written, 0, nullptr, nullptr));
    CHECK(!memcmp(written, order.written, 4));
    for (int i = 0; i < 4; i++) {
      float read = order.read[i], sampled = read == 255 ? read : read / 2;
      CHECK(__builtin_fabsf(seen[i] - read) < 0.01f && __builtin_fabsf(seen[4 + i] - sampled) < 0.01f);
    }
  }
}
