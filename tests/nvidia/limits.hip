// Launches that HIP allows and CUDA does not, and what AMD's hardware does that NVIDIA's has no instruction for.
#include "../runtime/check.h"

__global__ void number_blocks(int* out) { out[blockIdx.y + gridDim.y * blockIdx.z] = blockIdx.y + 3 * blockIdx.z; }

__global__ void number_threads(int* out) { out[threadIdx.z] = threadIdx.z + blockDim.z; }

__global__ void fill_lds(int* out) {
  __shared__ int all[16384];
  for (int at = threadIdx.x; at < 16384; at += blockDim.x) all[at] = at;
  __syncthreads();
  out[threadIdx.x] = all[16383 - threadIdx.x];
}

struct Large {
  int values[1020];
};
__global__ void take_large(int* out, Large large) { out[threadIdx.x] = large.values[1019 - 15 * threadIdx.x]; }

// Compilers merge these into one access of 16 bytes.
__global__ void copy_four(int* __restrict__ out, const int* __restrict__ in) {
  for (int i = 0; i < 4; i++) out[4 * threadIdx.x + i] = in[4 * threadIdx.x + i];
}

// The compiler drops the barrier, since a workgroup is at most one wave.
__global__ void __launch_bounds__(32) exchange_in_wave(int* out) {
  __shared__ int cells[32];
  if (threadIdx.x % 3) out[threadIdx.x] = 0;
  cells[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = cells[31 - threadIdx.x];
}

__global__ void through_flat(int* out) {
  __shared__ int in_lds[64];
  int in_scratch[2] = {};
  int* volatile places[] = {&in_lds[threadIdx.x], &in_scratch[threadIdx.x % 2], &out[threadIdx.x]};
  *places[threadIdx.x % 3] = threadIdx.x;
  out[threadIdx.x] = *places[threadIdx.x % 3] + 1;
}

__global__ void sample(int* out, hipTextureObject_t texture) { out[threadIdx.x] = 4 * tex2D<float>(texture, threadIdx.x, 0); }

// Division starts from a reciprocal, which must be as exact as AMD's.
__global__ void divide(int* wrong, unsigned dividend) {
  const unsigned divisor = blockIdx.x * blockDim.x + threadIdx.x + 1, quotient = dividend / divisor;
  if (dividend - uint64_t{quotient} * divisor >= divisor) *wrong = 1;
}

__device__ __noinline__ int twice(int value) { return 2 * value; }
__device__ __noinline__ int thrice(int value) { return 3 * value; }

__global__ void call_by_lane(int* out) { out[threadIdx.x] = (out[threadIdx.x] % 2 ? twice : thrice)(threadIdx.x); }

int* out;

template <class Expected> void gives(int count, Expected expected) {
  const Ints found = fetch(out, count);
  for (int i = 0; i < count; i++) CHECK(found[i] == expected(i));
}

// More kinds of texture than a kernel gets translations for, and each kind in two sizes.
void textures() {
  std::vector<float> row{1, 2, 3, 4};
  row.resize(64);
  float* texels = on_device(row);
  for (int kind = 0; kind < 24; kind++) {
    const int width = 3 + kind % 2, linear = kind / 2 % 2, border = kind / 4 % 2;
    hipResourceDesc resource{hipResourceTypePitch2D};
    resource.res.pitch2D = {texels, hipCreateChannelDesc<float>(), size_t(width), 1, 256};
    hipTextureDesc settings{{border ? hipAddressModeBorder : hipAddressModeClamp, hipAddressModeClamp}};
    settings.filterMode = linear ? hipFilterModeLinear : hipFilterModePoint;
    settings.maxMipmapLevelClamp = kind / 8;
    const auto texture = GET(hipTextureObject_t, hipCreateTextureObject, &resource, &settings, nullptr);
    sample<<<1, 6>>>(out, texture);
    auto texel = [=](int x) { return x >= 0 && x < width ? x + 1 : border ? 0 : x < 0 ? 1 : width; };
    gives(6, [=](int x) { return 2 * (texel(x) + texel(x - linear)); });
    OK(hipDestroyTextureObject(texture));
  }
}

int main() {
  out = on_device(Ints(2 * 65536));
  for (unsigned dividend : {~0u, 0x7fffffffu, 1000u}) divide<<<1024, 256>>>(out, dividend);
  gives(1, [](int) { return 0; });
  number_blocks<<<dim3(1, 65536, 2), 1>>>(out);
  gives(2 * 65536, [](int i) { return i % 65536 + i / 65536 * 3; });
  number_blocks<<<dim3(1, 2, 65536), 1>>>(out);
  gives(2 * 65536, [](int i) { return i % 2 + i / 2 * 3; });
  number_threads<<<1, dim3(1, 1, 1024)>>>(out);
  gives(1024, [](int i) { return i + 1024; });
  fill_lds<<<3, 1024>>>(out);
  gives(1024, [](int i) { return 16383 - i; });

  Large large;
  for (int i = 0; i < 1020; i++) large.values[i] = i;
  take_large<<<1, 64>>>(out, large);
  gives(64, [](int i) { return 1019 - 15 * i; });
  const int* numbers = on_device(Ints(large.values, large.values + 1020));
  for (int offset = 0; offset < 4; offset++) {
    copy_four<<<1, 64>>>(out, numbers + offset);
    gives(256, [=](int i) { return i + offset; });
  }
  exchange_in_wave<<<1, 32>>>(out);
  gives(32, [](int i) { return 31 - i; });
  through_flat<<<1, 64>>>(out);
  gives(64, [](int i) { return i + 1; });
  call_by_lane<<<1, 64>>>(out);
  gives(64, [](int i) { return i * (2 + i % 2); });
  textures();
}
