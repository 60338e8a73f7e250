// Runs a kernel that ends and then one that never does. With an argument, sends itself that signal meanwhile.
#include <hip/hip_runtime.h>
#include <signal.h>
#include <unistd.h>

#include <cstdlib>

__global__ void brief(int* started) { *started = 0; }

__global__ void endless(volatile int* started) {
  for (;;) *started = 1;
}

int main(int count, char** arguments) {
  int* started;
  if (hipHostMalloc(&started, sizeof *started) != hipSuccess) return 1;
  brief<<<1, 1>>>(started);
  if (hipDeviceSynchronize() != hipSuccess) return 1;
  endless<<<4, 64>>>(started);
  if (count > 1) {
    while (!*(volatile int*)started) usleep(1000);
    kill(getpid(), atoi(arguments[1]));
  }
  return hipDeviceSynchronize();
}
