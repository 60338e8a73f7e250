// The C versions as a device.
#include "device.h"

static Job* job;

void device::open(Job& opened, const char*) { job = &opened; }
void device::launch() { job->native(); }
void device::finish() {}
void device::write(size_t at, const void* data) {
  std::memcpy(job->arguments[at].data, data, job->arguments[at].bytes());
}
void device::read(size_t at, void* data) { std::memcpy(data, job->arguments[at].data, job->arguments[at].bytes()); }
