// Squares some numbers with OpenCL.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>

static const char* source = "kernel void square(global int* out) { int i = get_global_id(0); out[i] = i * i; }";

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL)) {
    fputs("There is no GPU\n", stderr);
    return 1;
  }
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 1, &device, "", NULL, NULL)) return 1;

  int squares[100];
  char name[64];
  size_t count = 100;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof squares, NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "square", NULL);
  if (clSetKernelArg(kernel, 0, sizeof buffer, &buffer) ||
      clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL) ||
      clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof squares, squares, 0, NULL, NULL) ||
      clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL)) {
    return 1;
  }
  printf("99 squared is %d on %s\n", squares[99], name);
}
