// What runs a job. Each of hip.cpp, cuda.cpp, opencl.cpp and native.cpp defines these, and makes a program of its own.
#pragma once

#include "job.h"

namespace device {
// Loads the kernel from `file`, and copies the job's data to the device.
void open(Job& job, const char* file);
void launch();
void finish();
// Makes each later launch a graph of so many. Only HIP and CUDA have it.
[[gnu::weak]] void repeat_in_graph(int launches);
void write(size_t argument, const void* data);
void read(size_t argument, void* data);
}  // namespace device

[[noreturn]] void fail(const std::string& why);
