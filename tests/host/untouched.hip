// A fill with zeros leaves untouched pages uncommitted, and still clears all that has contents.
#include <sys/resource.h>

#include "host.h"

constexpr size_t MB = 1 << 20;

char byte_at(char* address) {
  char byte;
  OK(hipMemcpy(&byte, address, 1, hipMemcpyDeviceToHost));
  return byte;
}

int main() {
  char* buffer = static_cast<char*>(GET(void*, hipMalloc, 512 * MB));
  OK(hipMemset(buffer, 0, 512 * MB));
  FINISHED();
  rusage usage;
  CHECK(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss < 256 << 10);

  // Only the partial pages at the two ends are committed.
  char *first = buffer + 4 * MB - 10, *end = buffer + 8 * MB + 10;
  OK(hipMemset(first - 1, 7, 2));
  OK(hipMemset(end - 1, 7, 2));
  OK(hipMemset(first, 0, end - first));
  CHECK(byte_at(first - 1) == 7 && byte_at(first) == 0 && byte_at(end - 1) == 0 && byte_at(end) == 7);

  // One page in the middle has contents, which then move to a file.
  for (bool is_shared : {false, true}) {
    OK(hipMemset(buffer + 20 * MB, 7, 1));
    if (is_shared) GET(hipIpcMemHandle_t, hipIpcGetMemHandle, buffer);
    OK(hipMemset(buffer + 16 * MB, 0, 8 * MB));
    CHECK(byte_at(buffer + 20 * MB) == 0);
  }
  OK(hipMemset(buffer + 32 * MB, 1, 8 * MB));
  CHECK(byte_at(buffer + 36 * MB) == 1);
}
