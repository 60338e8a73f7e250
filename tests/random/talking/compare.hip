// compare CODE-OBJECT HOST-LIBRARY FIRST COUNT: runs kernels on the device and on the host, and names those that differ.
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#include "words.h"

// A kernel takes milliseconds, once it is translated. Each launch is another chance for waves to overtake each other.
constexpr unsigned SECONDS = 20, LAUNCHES = 2;

static char name[64];

static void check(hipError_t error) {
    if (error == hipSuccess) return;
    std::printf("%s: %s\n", name, hipGetErrorName(error));
    std::exit(1);
}

static void give_up(int) {
    std::strcat(name, " does not end\n");
    (void)!write(1, name, std::strlen(name));
    _exit(1);
}

// All that a kernel can write, in one piece.
struct Memory {
    size_t data, zeros;
    std::vector<u32> words;

    Memory(const Sizes& sizes, u32 seed) {
        data = (sizes.groups() * sizes.threads() + 3) / 4 * 4;
        zeros = data + sizes.data / 4;
        words.resize(zeros + sizes.zeros / 4);
        std::generate(words.begin() + data, words.begin() + zeros, std::mt19937(seed));
    }

    std::vector<u8*> links(u32* base) const {
        std::vector<u8*> links;
        for (u32 i = 0; i < LINKS; i++) links.push_back((u8*)(base + data) + SKEW * i);
        return links;
    }
};

static bool agrees(hipFunction_t kernel, const Sizes& sizes, const Memory& start, const std::vector<u32>& expected) {
    const size_t bytes = 4 * expected.size();
    u32* base;
    u8** table;
    check(hipMalloc((void**)&base, bytes));
    check(hipMalloc((void**)&table, 8 * LINKS));
    std::vector<u8*> links = start.links(base);
    u32* zeros = base + start.zeros;
    void* parameters[] = {&base, &links[0], &links[1], &table, &zeros};
    std::vector<u32> found(expected.size());
    const auto &grid = sizes.grid, &block = sizes.block;
    check(hipMemcpy(table, links.data(), 8 * LINKS, hipMemcpyHostToDevice));
    check(hipMemcpy(base, start.words.data(), bytes, hipMemcpyHostToDevice));
    check(hipModuleLaunchKernel(kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2], 0, 0, parameters, 0));
    check(hipMemcpy(found.data(), base, bytes, hipMemcpyDeviceToHost));
    check(hipFree(base));
    check(hipFree(table));

    const auto [wanted, got] = std::mismatch(expected.begin(), expected.end(), found.begin());
    if (wanted == expected.end()) return true;
    const size_t at = got - found.begin();
    if (at < start.data) std::printf("%s: thread %zu of workgroup %zu", name, at % sizes.threads(), at / sizes.threads());
    else if (at < start.zeros) std::printf("%s: data + %zu", name, 4 * (at - start.data));
    else std::printf("%s: zeros + %zu", name, 4 * (at - start.zeros));
    std::printf(" has %#x, not %#x\n", *got, *wanted);
    return false;
}

int main(int, char** arguments) {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    std::signal(SIGALRM, give_up);
    hipModule_t module;
    check(hipModuleLoad(&module, arguments[1]));
    void* library = dlopen(arguments[2], RTLD_NOW);
    if (!library) return std::puts(dlerror()), 1;

    int first = std::atoi(arguments[3]), differing = 0;
    for (int seed = first; seed < first + std::atoi(arguments[4]); seed++) {
        alarm(SECONDS);
        std::sprintf(name, "kernel%d_sizes", seed);
        const Sizes& sizes = *static_cast<const Sizes*>(dlsym(library, name));
        std::sprintf(name, "kernel%d", seed);

        const Memory start(sizes, seed);
        std::vector<u32> expected = start.words;
        const std::vector<u8*> links = start.links(expected.data());
        const auto reference = reinterpret_cast<void (*)(PARAMETERS)>(dlsym(library, name));
        reference(expected.data(), links[0], links[1], links.data(), (u8*)(expected.data() + start.zeros));

        hipFunction_t kernel;
        check(hipModuleGetFunction(&kernel, module, name));
        u32 launch = 0;
        while (launch < LAUNCHES && agrees(kernel, sizes, start, expected)) launch++;
        differing += launch < LAUNCHES;
    }
    return differing != 0;
}
