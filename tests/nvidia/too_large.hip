// Launches what the GPU allows, on a card that turns out not to hold it. The argument says what.
#include <hip/hip_runtime.h>

#include <string>

// Only these GPUs allow so much.
#ifdef __gfx1201__
constexpr int FRAME_CELLS = 140'000;
#else
constexpr int FRAME_CELLS = 140;
#endif
#ifdef __gfx950__
constexpr int SHARED_CELLS = 20'000;
#else
constexpr int SHARED_CELLS = 20;
#endif

struct Table { int cells[2000]; };

__global__ void tabled(Table table, int* out) { *out = table.cells[*out]; }
__global__ void plain(int* out) { ++*out; }

__global__ void stacked(int* out) {
  volatile int frame[FRAME_CELLS];
  frame[out[0]] = 1;
  out[1] = frame[out[2]];
}

__global__ void sharing(int* out) {
  __shared__ int cells[SHARED_CELLS];
  cells[out[0]] = 1;
  __syncthreads();
  out[1] = cells[out[2]];
}

int main(int, char** words) {
  const std::string what = words[1];
  int* out;
  void* arguments[] = {&out};
  if (hipMalloc(&out, sizeof *out)) return 2;
  if (what == "arguments") tabled<<<1, 1>>>({}, out);
  if (what == "registers") plain<<<1, 1024>>>(out);
  if (what == "stack") stacked<<<1, 1>>>(out);
  if (what == "lds") sharing<<<1, 1>>>(out);
  if (what == "grid" && hipLaunchCooperativeKernel((void*)plain, 28, 256, arguments, 0, nullptr)) return 2;
  return hipDeviceSynchronize() == hipSuccess;
}
