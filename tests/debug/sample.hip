// sample KERNEL: what the transcripts debug. They name a line by the word after its @.
#include <hip/hip_runtime.h>

#include <cassert>
#include <cstdio>
#include <string>
// The order matters to HIP 6's headers.
#include <hip/hip_fp16.h>
#include <hip/hip_bf16.h>

using Triple = int __attribute__((ext_vector_type(3)));

enum class Colour : short { Red = -1, Green = 4 };

struct Base {
    int id;
};

struct Particle : Base {
    float position[2];
    Colour colour;
    unsigned small : 3;
    int negative : 5;
    union {
        unsigned bits;
        float number;
    };
};

// It is passed and returned through memory.
struct Heavy {
    double weight;
    __device__ Heavy(double weight) : weight(weight) {}
    __device__ Heavy(const Heavy& other) : weight(other.weight) {}
    __device__ double scaled(int by) const {
        return weight * by;  // @method
    }
};

__device__ Heavy made(double weight) {
    Heavy heavy(weight);
    return heavy;  // @made
}

template <class T, int N> struct Row {
    T items[N];
};

namespace limits {
__device__ int most = 600;
}
__device__ long counter = -5, result;
__constant__ float table[3] = {0.5f, 1.5f, 2.5f};

template <class T, int N> __device__ T total(const Row<T, N>& row, Heavy heavy) {
    T sum = row.items[0] + row.items[N - 1];
    return sum + heavy.scaled(2);  // @total
}

__global__ void values(const float* in, int n, Base base) {
    __shared__ int tile[64];
    __shared__ double grid[2][3];
    extern __shared__ short spare[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    bool odd = i & 1;
    char letter = 'a' + i % 26;
    unsigned char byte = 200;
    short small = -i;
    unsigned long long huge = 0xffffffffffffff00ull + i;
    __int128 vast = (__int128)1 << 100;
    float tenth = 0.1f * i;
    double third = i / 3.0;
    _Float16 native = 0.25f * i;
    __half half = __float2half(1.5f);
    __hip_bfloat16 brain = __float2bfloat16(-2.5f);
    __half2 pair = __floats2half2_rn(1, 2);
    float4 vector = {1, 2, 3, float(i)};
    Triple triple = {7, 8, i};
    int squares[12] = {0, 1, 4};
    const char* text = "say \"hi\"\n";
    char word[8] = "wave";
    Particle particle = {{i}, {1.5f, -2}, Colour::Red, 5, -3, {0x3f800000}};
    Row<short, 3> row = {{10, 20, short(i)}};
    tile[threadIdx.x] = 100 + i;
    grid[threadIdx.x % 2][threadIdx.x % 3] = threadIdx.x % 6;
    spare[threadIdx.x] = 2 * threadIdx.x;
    int &alias = squares[2], *to_stack = &squares[1], *to_shared = &tile[4], *nowhere = nullptr;
    const float* to_global = in + i;
    __syncthreads();
    result = counter + total(row, made(0.5)) + limits::most + table[i % 3] + tile[0] + grid[0][0] + n + base.id;  // @values
}

__device__ int twice(int v) {
    int doubled = v + v;  // @twice
    return doubled;       // @twice_return
}

__device__ __forceinline__ int plus_one(int v) {
    int more = v + 1;  // @plus_one
    return more;       // @plus_one_return
}

__device__ int factorial(int n) {
    if (n < 2)
        return 1;                 // @bottom
    return n * factorial(n - 1);  // @recurse
}

__global__ void flow(int* out) {
    __shared__ int tile[128];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;  // @flow
    int sum = 0;                                           // @zero
    tile[t] = i;                                           // @fill
    __syncthreads();                                       // @barrier
    if (t % 2)                                             // @if
        sum = twice(tile[127 - t]);                        // @odd
    else
        sum = plus_one(t);  // @even
    int left = t % 3;       // @left
    while (left > 0)        // @while
        sum += left--;      // @body
    out[i] = sum;           // @store
}  // @end

__global__ void recursion(int* out) {
    out[threadIdx.x] = factorial(threadIdx.x % 4 + 1);  // @recursion
}

__global__ void reader(int* out) {
    atomicAdd(&out[0], out[threadIdx.x + 1]);  // @add
    out[500] = 1;                              // @reader
}

__device__ int reduce(int v) {
    __shared__ int partial[2];
    partial[threadIdx.x % 2] = v;
    __syncthreads();
    return partial[0] + partial[1];  // @reduce
}

__global__ void first_user(int* out) {
    __shared__ int own[16];
    own[threadIdx.x % 16] = 7;
    out[0] = reduce(threadIdx.x % 2 + 20) + own[3];
}

__global__ void second_user(int* out) { out[0] = reduce(threadIdx.x % 2 + 30); }

__global__ void plane(int* out) {
    int x = threadIdx.x, y = threadIdx.y;
    out[y * 16 + x] = x * y;  // @plane
}

__device__ int fetch(const int* from) {
    return *from;  // @fetch
}

__global__ void wild(int* out) {
    int mine = threadIdx.x * 3;
    const int* from = threadIdx.x == 37 ? (int*)16 : out;
    out[1] = fetch(from) + mine;  // @wild
}

__global__ void doubtful(int n) {
    int i = threadIdx.x;
    assert(i != n);  // @assert
}

__global__ void racy(int* out) {
    __shared__ int tile[128];
    int t = threadIdx.x;
    tile[t] = t;
    __syncthreads();
    int other = tile[127 - t];
    tile[t] = other + 1;  // @race
    out[t + 385] = t;     // @overrun
}

__global__ void endless(volatile int* flag) {
    long rounds = 0;
    if (threadIdx.x == 0) printf("spinning\n");
    while (*flag == 0) rounds++;  // @endless
}

__global__ void strided(int* out, int n, int left) {
    __shared__ int tile[64];
    int t = threadIdx.x;
    tile[t] = t * n;
    __syncthreads();
    while (left > 0) out[t + 64 * --left] = tile[63 - t] + n;  // @strided
}

__global__ void many(int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int square = i * i;                // @square
    if (i % 64 == 0) out[i / 64] = i;  // @many
}

int main(int, char** arguments) {
    std::string name = arguments[1];
    int *out, *wide, results[512];
    float *in, inputs[128];
    for (int i = 0; i < 128; i++) inputs[i] = i + 0.5f;  // @host
    (void)hipMalloc(&out, sizeof results), (void)hipMalloc(&wide, 4 * 4096), (void)hipMalloc(&in, sizeof inputs);
    (void)hipMemset(out, 0, sizeof results), (void)hipMemcpy(in, inputs, sizeof inputs, hipMemcpyHostToDevice);
    if (name == "values") values<<<2, 64, 128>>>(in, 128, {9});
    if (name == "flow" || name == "both") flow<<<3, 128>>>(out);
    if (name == "both") reader<<<1, 4>>>(out);
    if (name == "recursion") recursion<<<1, 8>>>(out);
    if (name == "users") first_user<<<1, 32>>>(out), second_user<<<1, 32>>>(out);
    if (name == "plane") plane<<<1, dim3(16, 8)>>>(out);
    if (name == "wild") wild<<<1, 64>>>(out);
    if (name == "doubtful") doubtful<<<1, 64>>>(41);
    if (name == "racy") racy<<<1, 128>>>(out);
    if (name == "endless") endless<<<1, 64>>>(out);
    if (name == "strided") strided<<<1, 64>>>(out, 5, 3);
    if (name == "many") many<<<4096, 64>>>(wide);
    hipError_t error = hipMemcpy(results, out, sizeof results, hipMemcpyDeviceToHost);
    if (error != hipSuccess) return std::printf("%s\n", hipGetErrorName(error)), 3;
    std::printf("out[1] = %d, out[5] = %d\n", results[1], results[5]);
    (void)hipFree(out), (void)hipFree(wide), (void)hipFree(in);
}
