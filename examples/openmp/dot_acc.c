// A dot product with OpenACC.
#include <openacc.h>
#include <stdio.h>

#define COUNT 100000
static double x[COUNT], y[COUNT];

int main(void) {
  for (int i = 0; i < COUNT; i++) x[i] = i, y[i] = 2;
  double sum = 0;
#pragma acc parallel loop copyin(x, y) reduction(+ : sum)
  for (int i = 0; i < COUNT; i++) sum += x[i] * y[i];
  printf("The product is %.0f, on the %s\n", sum, acc_get_device_type() == acc_device_radeon ? "GPU" : "host");
}
