// The first OpenCL platform's CPU as a device. The file is OpenCL C source, built with $OPENCL_OPTIONS.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <fstream>
#include <iterator>

#include "device.h"

#define CHECK(call) \
  if (cl_int code = call) fail(#call ": error " + std::to_string(code))
// For functions that return an object, and their error through a last argument.
#define CREATE(function, ...)                             \
  [&] {                                                   \
    cl_int function##_error;                              \
    auto made = function(__VA_ARGS__, &function##_error); \
    CHECK(function##_error);                              \
    return made;                                          \
  }()

static Job* job;
static cl_command_queue queue;
static cl_kernel kernel;
static std::vector<cl_mem> buffers;

static cl_program build(cl_context context, cl_device_id cpu, const char* file) {
  std::ifstream stream(file);
  const std::string source{std::istreambuf_iterator<char>(stream), {}};
  const char* text = source.c_str();
  cl_program program = CREATE(clCreateProgramWithSource, context, 1, &text, nullptr);
  if (clBuildProgram(program, 1, &cpu, std::getenv("OPENCL_OPTIONS"), nullptr, nullptr) != CL_SUCCESS) {
    static char log[1 << 16];
    CHECK(clGetProgramBuildInfo(program, cpu, CL_PROGRAM_BUILD_LOG, sizeof log, log, nullptr));
    fail(log);
  }
  return program;
}

static cl_mem make_memory(cl_context context, const Argument& argument) {
  if (argument.kind != Argument::Texture)
    return CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, argument.bytes(), argument.data);
  const cl_image_format format{CL_R, CL_FLOAT};
  cl_image_desc shape{};
  shape.image_type = CL_MEM_OBJECT_IMAGE2D;
  shape.image_width = shape.image_height = std::lround(std::sqrt(argument.count));
  return CREATE(clCreateImage, context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &format, &shape, argument.data);
}

void device::open(Job& opened, const char* file) {
  job = &opened;
  cl_platform_id platform;
  cl_device_id cpu;
  CHECK(clGetPlatformIDs(1, &platform, nullptr));
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &cpu, nullptr));
  cl_context context = CREATE(clCreateContext, nullptr, 1, &cpu, nullptr, nullptr);
  queue = CREATE(clCreateCommandQueue, context, cpu, 0);
  kernel = CREATE(clCreateKernel, build(context, cpu, file), job->kernel.c_str());
  buffers.resize(job->arguments.size());
  for (size_t at = 0; at < buffers.size(); at++) {
    const Argument& argument = job->arguments[at];
    if (argument.kind == Argument::Scalar) {
      CHECK(clSetKernelArg(kernel, at, argument.bytes(), argument.data));
    } else {
      buffers[at] = make_memory(context, argument);
      CHECK(clSetKernelArg(kernel, at, sizeof(cl_mem), &buffers[at]));
    }
  }
}

void device::launch() {
  size_t grid[3], block[3];
  for (int axis = 0; axis < 3; axis++) grid[axis] = job->blocks[axis] * (block[axis] = job->block[axis]);
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 3, nullptr, grid, block, 0, nullptr, nullptr));
}

void device::finish() { CHECK(clFinish(queue)); }

void device::write(size_t at, const void* data) {
  CHECK(clEnqueueWriteBuffer(queue, buffers[at], CL_TRUE, 0, job->arguments[at].bytes(), data, 0, nullptr, nullptr));
}

void device::read(size_t at, void* data) {
  CHECK(clEnqueueReadBuffer(queue, buffers[at], CL_TRUE, 0, job->arguments[at].bytes(), data, 0, nullptr, nullptr));
}
