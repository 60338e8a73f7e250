// HIP as a device. The file is a code object.
#include <hip/hip_runtime_api.h>

#include "device.h"

#define CHECK(call) \
  if (hipError_t error = call) fail(std::string(#call ": ") + hipGetErrorName(error))

static Job* job;
static hipFunction_t function;
// The null stream, except for a graph.
static hipStream_t stream;
static hipGraphExec_t executable;
static std::vector<void*> handles, parameters;

static hipTextureObject_t make_texture(const Argument& texels) {
  const size_t side = std::lround(std::sqrt(texels.count)), row = side * sizeof(float);
  const hipChannelFormatDesc format{32, 0, 0, 0, hipChannelFormatKindFloat};
  hipResourceDesc resource{};
  resource.resType = hipResourceTypeArray;
  CHECK(hipMallocArray(&resource.res.array.array, &format, side, side, 0));
  CHECK(hipMemcpy2DToArray(resource.res.array.array, 0, 0, texels.data, row, row, side, hipMemcpyHostToDevice));
  hipTextureDesc sampling{};
  sampling.addressMode[0] = sampling.addressMode[1] = hipAddressModeClamp;
  sampling.filterMode = hipFilterModeLinear;
  hipTextureObject_t texture;
  CHECK(hipCreateTextureObject(&texture, &resource, &sampling, nullptr));
  return texture;
}

void device::open(Job& opened, const char* file) {
  job = &opened;
  hipModule_t module;
  CHECK(hipModuleLoad(&module, file));
  CHECK(hipModuleGetFunction(&function, module, job->kernel.c_str()));
  handles.resize(job->arguments.size());
  for (size_t at = 0; at < handles.size(); at++) {
    const Argument& argument = job->arguments[at];
    parameters.push_back(argument.kind == Argument::Scalar ? argument.data : &handles[at]);
    if (argument.kind == Argument::Texture) {
      handles[at] = make_texture(argument);
    } else if (argument.kind != Argument::Scalar) {
      CHECK(hipMalloc(&handles[at], argument.bytes()));
      write(at, argument.data);
    }
  }
}

void device::launch() {
  if (executable) {
    CHECK(hipGraphLaunch(executable, stream));
    return;
  }
  const Job::Shape &blocks = job->blocks, &block = job->block;
  CHECK(hipModuleLaunchKernel(function, blocks[0], blocks[1], blocks[2], block[0], block[1], block[2], 0, stream,
                              parameters.data(), nullptr));
}

void device::repeat_in_graph(int launches) {
  hipGraph_t graph;
  CHECK(hipStreamCreate(&stream));
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  while (launches--) launch();
  CHECK(hipStreamEndCapture(stream, &graph));
  CHECK(hipGraphInstantiateWithFlags(&executable, graph, 0));
}

void device::finish() { CHECK(hipStreamSynchronize(stream)); }

void device::write(size_t at, const void* data) {
  CHECK(hipMemcpy(handles[at], data, job->arguments[at].bytes(), hipMemcpyHostToDevice));
}

void device::read(size_t at, void* data) {
  CHECK(hipMemcpy(data, handles[at], job->arguments[at].bytes(), hipMemcpyDeviceToHost));
}
