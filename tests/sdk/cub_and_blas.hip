// rocBLAS multiplies a matrix by one of ones, and hipCUB adds up a column of the product. `.ci/recipes` builds it.
#include <hip/hip_runtime.h>
#include <rocblas/rocblas.h>

#include <cstdio>
#include <hipcub/hipcub.hpp>

constexpr int ROWS = 100, DEPTH = 10, COLUMNS = 32;

struct Data {
  float numbers[ROWS * DEPTH], ones[DEPTH * COLUMNS], product[ROWS * COLUMNS], sum;
  alignas(256) char scratch[1 << 16];
};

int main() {
  Data* data;
  hipDeviceProp_t gpu;
  rocblas_handle blas;
  if (hipGetDeviceProperties(&gpu, 0) || hipMallocManaged(&data, sizeof *data) || rocblas_create_handle(&blas)) return 1;
  for (int i = 0; i < ROWS * DEPTH; i++) data->numbers[i] = i;
  for (float& one : data->ones) one = 1;
  const float alpha = 1, beta = 0;
  if (rocblas_sgemm(blas, rocblas_operation_none, rocblas_operation_none, ROWS, COLUMNS, DEPTH, &alpha, data->numbers,
                    ROWS, data->ones, DEPTH, &beta, data->product, ROWS))
    return 2;
  size_t size = sizeof data->scratch;
  if (hipcub::DeviceReduce::Sum(data->scratch, size, data->product, &data->sum, ROWS) || hipDeviceSynchronize()) return 3;
  printf("The sum is %.0f on %s\n", data->sum, gpu.gcnArchName);
}
