// Usage: serialized kernel|copy. Checks that such work has ended when its call returns, although it is behind a slow kernel.
#include "check.h"

__global__ void dawdle() {
  for (long long start = wall_clock64(); wall_clock64() - start < 10'000'000;) __builtin_amdgcn_s_sleep(127);
}

int main(int, char** arguments) {
  char* buffer = GET(char*, hipMalloc, 8);
  dawdle<<<1, 1>>>();
  if (!strcmp(arguments[1], "copy")) OK(hipMemcpyAsync(buffer, buffer + 4, 4, hipMemcpyDeviceToDevice));
  OK(hipStreamQuery(nullptr));
}
