// CUDA as a device, through the driver's API as rosehip uses it. The file is a cubin.
#include <cuda.h>

#include "device.h"

#define CHECK(call) \
  if (CUresult error = call) fail(std::string(#call ": error ") + std::to_string(error))

static Job* job;
static CUfunction function;
static CUstream stream;
static CUgraphExec executable;
static std::vector<CUdeviceptr> handles;
static std::vector<void*> parameters;

static CUtexObject make_texture(const Argument& texels) {
  const size_t side = std::lround(std::sqrt(texels.count)), row = side * sizeof(float);
  const CUDA_ARRAY_DESCRIPTOR shape{side, side, CU_AD_FORMAT_FLOAT, 1};
  CUDA_RESOURCE_DESC resource{};
  resource.resType = CU_RESOURCE_TYPE_ARRAY;
  CHECK(cuArrayCreate(&resource.res.array.hArray, &shape));
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = texels.data;
  copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.dstArray = resource.res.array.hArray;
  copy.srcPitch = copy.WidthInBytes = row;
  copy.Height = side;
  CHECK(cuMemcpy2D(&copy));
  CUDA_TEXTURE_DESC sampling{};
  sampling.addressMode[0] = sampling.addressMode[1] = CU_TR_ADDRESS_MODE_CLAMP;
  sampling.filterMode = CU_TR_FILTER_MODE_LINEAR;
  CUtexObject texture;
  CHECK(cuTexObjectCreate(&texture, &resource, &sampling, nullptr));
  return texture;
}

void device::open(Job& opened, const char* file) {
  job = &opened;
  CUcontext context;
  CUmodule module;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
  CHECK(cuModuleLoad(&module, file));
  CHECK(cuModuleGetFunction(&function, module, job->kernel.c_str()));
  handles.resize(job->arguments.size());
  for (size_t at = 0; at < handles.size(); at++) {
    const Argument& argument = job->arguments[at];
    parameters.push_back(argument.kind == Argument::Scalar ? argument.data : &handles[at]);
    if (argument.kind == Argument::Texture) {
      handles[at] = make_texture(argument);
    } else if (argument.kind != Argument::Scalar) {
      CHECK(cuMemAlloc(&handles[at], argument.bytes()));
      write(at, argument.data);
    }
  }
}

void device::launch() {
  if (executable) {
    CHECK(cuGraphLaunch(executable, stream));
    return;
  }
  const Job::Shape &blocks = job->blocks, &block = job->block;
  CHECK(cuLaunchKernel(function, blocks[0], blocks[1], blocks[2], block[0], block[1], block[2], 0, stream,
                       parameters.data(), nullptr));
}

void device::repeat_in_graph(int launches) {
  CUgraph graph;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  while (launches--) launch();
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
}

void device::finish() { CHECK(cuStreamSynchronize(stream)); }

void device::write(size_t at, const void* data) { CHECK(cuMemcpyHtoD(handles[at], data, job->arguments[at].bytes())); }

void device::read(size_t at, void* data) { CHECK(cuMemcpyDtoH(data, handles[at], job->arguments[at].bytes())); }
