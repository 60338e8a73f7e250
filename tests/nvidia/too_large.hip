// Launches what the GPU allows, on a card that turns out not to hold it. The argument says what.
#include <hip/hip_runtime.h>

#include <string>

struct Table { int cells[2000]; };

__global__ void tabled(Table table, int* out) { *out = table.cells[*out]; }
__global__ void plain(int* out) { ++*out; }

int main(int, char** words) {
  const std::string what = words[1];
  int* out;
  void* arguments[] = {&out};
  if (hipMalloc(&out, sizeof *out)) return 2;
  if (what == "arguments") tabled<<<1, 1>>>({}, out);
  if (what == "registers") plain<<<1, 1024>>>(out);
  if (what == "grid" && hipLaunchCooperativeKernel((void*)plain, 28, 256, arguments, 0, nullptr)) return 2;
  return hipDeviceSynchronize() == hipSuccess;
}
