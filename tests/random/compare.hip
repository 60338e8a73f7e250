// compare CODE-OBJECT HOST-LIBRARY FIRST COUNT: runs kernels on the device and on the host, and names those that differ.
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "random_kernel.h"

static void check(hipError_t error, const std::string& what) {
    if (error == hipSuccess) return;
    std::printf("%s: %s\n", what.c_str(), hipGetErrorName(error));
    std::exit(1);
}

// Random bits, small numbers, and the ends of each type's range.
static std::vector<u64> inputs(u32 seed) {
    std::mt19937_64 random(seed);
    std::vector<u64> values(INPUTS);
    for (u64& value : values) {
        u64 choices[] = {random(), random(), random() % 64, -(random() % 9), (1ul << random() % 64) - random() % 2};
        value = choices[random() % 5];
    }
    return values;
}

int main(int, char** arguments) {
    constexpr size_t RESULTS = TOTALS + GROUPS * THREADS * OUTPUTS;
    hipModule_t module;
    u64 *input, *output;
    check(hipModuleLoad(&module, arguments[1]), "loading");
    check(hipMalloc((void**)&input, 8 * INPUTS), "allocating");
    check(hipMalloc((void**)&output, 8 * RESULTS), "allocating");
    // Unoptimised frames are large, and the compiler cannot add up those of recursive and indirect calls.
    check(hipDeviceSetLimit(hipLimitStackSize, 8192), "setting the stack size");
    void* library = dlopen(arguments[2], RTLD_NOW);
    if (!library) return std::puts(dlerror()), 1;

    int first = std::atoi(arguments[3]), differing = 0;
    for (int seed = first; seed < first + std::atoi(arguments[4]); seed++) {
        std::string name = "kernel" + std::to_string(seed);
        std::vector<u64> values = inputs(seed), expected(RESULTS), found(RESULTS);
        reinterpret_cast<void (*)(const u64*, u64*)>(dlsym(library, name.c_str()))(values.data(), expected.data());

        hipFunction_t kernel;
        void* parameters[] = {&input, &output};
        check(hipModuleGetFunction(&kernel, module, name.c_str()), name);
        check(hipMemcpy(input, values.data(), 8 * INPUTS, hipMemcpyHostToDevice), name);
        check(hipMemset(output, 0, 8 * RESULTS), name);
        check(hipModuleLaunchKernel(kernel, GROUPS, 1, 1, THREADS, 1, 1, 0, nullptr, parameters, nullptr), name);
        check(hipMemcpy(found.data(), output, 8 * RESULTS, hipMemcpyDeviceToHost), name);

        auto [wanted, got] = std::mismatch(expected.begin(), expected.end(), found.begin());
        if (wanted == expected.end()) continue;
        std::printf("%s: result %td is %#lx, not %#lx\n", name.c_str(), got - found.begin(), *got, *wanted);
        differing++;
    }
    return differing != 0;
}
