// launch CODE-OBJECT DATA LANES: runs one wave on each buffer in DATA, and writes the buffers back.
// Before each buffer come the number of its kernel and its length in dwords.
#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

static void check(hipError_t error) {
    if (error == hipSuccess) return;
    std::fprintf(stderr, "%s\n", hipGetErrorName(error));
    std::exit(1);
}

int main(int, char** arguments) {
    hipModule_t module;
    check(hipModuleLoad(&module, arguments[1]));
    std::vector<unsigned> words(std::filesystem::file_size(arguments[2]) / 4);
    std::ifstream(arguments[2], std::ios::binary).read(reinterpret_cast<char*>(words.data()), 4 * words.size());

    for (size_t next = 0; next < words.size(); next += 2 + words[next + 1]) {
        hipFunction_t kernel;
        check(hipModuleGetFunction(&kernel, module, ("kernel" + std::to_string(words[next])).c_str()));
        size_t bytes = 4 * words[next + 1];
        void* buffer;
        void* parameters[] = {&buffer};
        check(hipMalloc(&buffer, bytes));
        check(hipMemcpy(buffer, &words[next + 2], bytes, hipMemcpyHostToDevice));
        check(hipModuleLaunchKernel(kernel, 1, 1, 1, std::atoi(arguments[3]), 1, 1, 0, nullptr, parameters, nullptr));
        check(hipMemcpy(&words[next + 2], buffer, bytes, hipMemcpyDeviceToHost));
        check(hipFree(buffer));
    }
    std::ofstream(arguments[2], std::ios::binary).write(reinterpret_cast<char*>(words.data()), 4 * words.size());
}
