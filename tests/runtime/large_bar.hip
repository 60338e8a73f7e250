// Prints whether the GPU claims that the host can use its memory, and holds it to that.
#include "check.h"

int main() {
  const int is_large = GET(hipDeviceProp_t, hipGetDeviceProperties, 0).isLargeBar;
  CHECK(GET(int, hipDeviceGetAttribute, hipDeviceAttributeIsLargeBar, 0) == is_large);
  if (is_large) {
    int* number = on_device(Ints{0});
    *number = 4;
    append<<<1, 1>>>(number, 2);
    OK(hipDeviceSynchronize());
    CHECK(*number == 42);
  }
  printf("%d\n", is_large);
}
