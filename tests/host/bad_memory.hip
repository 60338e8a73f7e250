// Kernels, copies and fills meet host memory that they cannot use. The second argument says what the program has done
// with its signals.
#include <functional>

#include "host.h"

__global__ void count(int* cell) { atomicAdd(cell, 1); }
__global__ void load_scalar(int* to, const int* __restrict__ cell) { *to = *cell; }

// Each spoils the last page of a mapping, and leaves it readable or not.
struct Damage {
  std::function<void(char* last_page, int file, size_t offset)> spoil;
  bool is_readable;
};

const Damage DAMAGES[] = {
    {[](char* page, int, size_t) { CHECK(mprotect(page, PAGE, PROT_READ) == 0); }, true},
    {[](char* page, int, size_t) { CHECK(mprotect(page, PAGE, PROT_NONE) == 0); }, false},
    {[](char* page, int, size_t) { CHECK(munmap(page, PAGE) == 0); }, false},
    {[](char*, int file, size_t offset) { CHECK(ftruncate(file, offset) == 0); }, false},
};

// The hole that `munmap` leaves lies in the program's own heap, where the system puts no other mapping.
struct Spoilt {
  char *start, *last_page;
  Spoilt(const Damage& damage, size_t bytes, bool is_registered) {
    alignas(PAGE) static char room[160 << 20];
    static char* next = room;
    const int file = memfd_create("spoilt", 0);
    CHECK(ftruncate(file, bytes) == 0 && next + bytes + PAGE <= room + sizeof room);
    start = static_cast<char*>(mmap(next, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0));
    next += bytes + PAGE;
    last_page = start + bytes - PAGE;
    if (is_registered) OK(hipHostRegister(start, bytes, 0));
    damage.spoil(last_page, file, bytes - PAGE);
    close(file);
  }
  int* bad() const { return reinterpret_cast<int*>(last_page); }
};

void expect_fault(bool faults) {
  if (faults) FAULTED();
  else FINISHED();
}

void kernels() {
  int* out = GET(int*, hipHostMalloc, 256);
  for (const Damage& damage : DAMAGES) {
    const Spoilt memory(damage, 256 * PAGE, true);
    int* good = reinterpret_cast<int*>(memory.start);
    store<<<255 * 16, 64>>>(good, 7);
    count<<<1, 64>>>(good);
    FINISHED();
    CHECK(good[0] == 71 && good[255 * 1024 - 1] == 7);
    store<<<256 * 16, 64>>>(good, 8);
    FAULTED();
    count<<<1, 64>>>(memory.bad());
    FAULTED();
    load<<<1, 64>>>(out, memory.bad() - 32);
    expect_fault(!damage.is_readable);
    load_scalar<<<1, 1>>>(out, memory.bad());
    expect_fault(!damage.is_readable);
  }
}

void copies(bool also_registered) {
  for (const Damage& damage : DAMAGES) {
    const hipError_t reading = damage.is_readable ? hipSuccess : hipErrorInvalidValue;
    // The larger size is shared out to several threads.
    for (const size_t bytes : {2 * PAGE, size_t{9} << 20}) {
      for (const bool is_registered : {false, true}) {
        if (is_registered && !also_registered) continue;
        const Spoilt memory(damage, bytes, is_registered);
        void* device = GET(void*, hipMalloc, bytes);
        INVALID(hipMemcpy(memory.start, device, bytes, hipMemcpyDeviceToHost));
        INVALID(hipMemcpy2D(memory.start, PAGE, device, PAGE, 8, bytes / PAGE, hipMemcpyDeviceToHost));
        FAILS(reading, hipMemcpy(device, memory.start, bytes, hipMemcpyHostToDevice));
        FAILS(reading, hipMemcpy(device, memory.start, bytes, hipMemcpyDefault));
        OK(hipMemcpy(memory.start, device, bytes - PAGE, hipMemcpyDeviceToHost));
        if (!is_registered) {
          // Behind other work, the source is set aside at once.
          Gate gate(nullptr);
          FAILS(reading, hipMemcpyAsync(device, memory.last_page, 8, hipMemcpyHostToDevice));
          gate.open();
          FINISHED();
          continue;
        }
        OK(hipMemcpyAsync(memory.start, device, bytes, hipMemcpyDeviceToHost));
        FAULTED();
        OK(hipMemsetAsync(memory.start, 1, bytes));
        FAULTED();
        OK(hipStreamWriteValue32(nullptr, memory.bad(), 1, 0));
        FAULTED();
        OK(hipStreamWaitValue32(nullptr, memory.bad(), 0, hipStreamWaitValueEq, ~0u));
        expect_fault(!damage.is_readable);
      }
    }
  }
  void* device = GET(void*, hipMalloc, PAGE);
  void* reserved = GET(void*, hipMemAddressReserve, 1 << 20, 0, nullptr, 0);
  for (void* wild : {reserved, reinterpret_cast<void*>(0x7000), reinterpret_cast<void*>(0xdeadbeefdeadbee0)}) {
    INVALID(hipMemcpy(wild, device, 64, hipMemcpyDeviceToHost));
    INVALID(hipMemcpy(device, wild, 64, hipMemcpyHostToDevice));
    INVALID(hipMemcpy(wild, device, 64, hipMemcpyDeviceToDevice));
    INVALID(hipMemset(wild, 0, 64));
  }
}

int main(int, char** words) {
  const std::string work = words[1], signals = words[2];
  sigset_t all;
  sigfillset(&all);
  if (signals == "blocked") pthread_sigmask(SIG_BLOCK, &all, nullptr);
  if (signals == "handled") {
    // It comes after a copy, which has installed rosehip's.
    fetch(pinned(), 1);
    for (const int number : {SIGSEGV, SIGBUS}) signal(number, [](int) { _exit(42); });
  }
  if (work == "kernels") kernels();
  else copies(work == "copies");
  const sigset_t mask = blocked_signals();
  CHECK(sigismember(&mask, SIGSEGV) == (signals == "blocked") && sigismember(&mask, SIGTERM) == (signals == "blocked"));
  return done();
}
