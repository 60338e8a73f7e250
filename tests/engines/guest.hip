// Keeps a kernel busy for a while, as a program whose children and float settings are its own business.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <cerrno>
#include <chrono>

#include "engines.h"

__global__ void halve(float* values, int times) {
  float value = 1;
  for (int i = 0; i < times; i++) value *= FACTOR;
  values[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

// Runs once, or until the file that its argument names exists.
int main(int count, char** words) {
  signal(SIGCHLD, [](int) { _exit(17); });
  const unsigned flushing = _mm_getcsr() | 0x8040;
  _mm_setcsr(flushing);
  float* values = shared<float>(1 << 14);
  do {
    halve<<<64, 256>>>(values, 140);
    EXPECT(waitpid(-1, nullptr, WNOHANG) == -1 && errno == ECHILD);
    OK(hipDeviceSynchronize());
    EXPECT(!std::memcmp(values, values + 1, ((1 << 14) - 1) * sizeof(float)));
  } while (count > 1 && access(words[1], F_OK) != 0);
  EXPECT((_mm_getcsr() | 0x3f) == (flushing | 0x3f));
  std::printf("%#x\n", *reinterpret_cast<unsigned*>(values));
}
