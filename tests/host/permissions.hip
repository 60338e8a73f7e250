// What the address map lets kernels do. It needs three GPUs.
#include "host.h"

__device__ int variable[64];
__constant__ int constant[64];

__global__ void locate_code(void** place) { *place = reinterpret_cast<void*>(__builtin_amdgcn_s_getpc() & ~255ul); }

__global__ void overwrite_constants(bool packet) {
#ifdef __HIP_DEVICE_COMPILE__
  const auto address = packet ? uintptr_t(__builtin_amdgcn_dispatch_ptr()) : uintptr_t(__builtin_amdgcn_kernarg_segment_ptr());
  *reinterpret_cast<volatile int*>(address) = 0;
#endif
}

// It touches the memory before and after the host's turn.
__global__ void outlive(volatile int* memory, int* started, int* go) {
  memory[0] = 1;
  __hip_atomic_store(started, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
  while (!__hip_atomic_load(go, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM)) __builtin_amdgcn_s_sleep(1);
  memory[1] = 2;
}

__global__ void gather(int* sum, int** cells, int count) {
  for (int round = 0; round < 2; round++)
    for (int index = threadIdx.x; index < count; index += 64) atomicAdd(sum, *cells[index]);
}

int* allocate_on(int gpu, size_t bytes = 256) {
  OK(hipSetDevice(gpu));
  return GET(int*, hipMalloc, bytes);
}

// Whether a kernel on that GPU can write to the memory. A fault resets the GPU.
bool writes(int gpu, int* memory) {
  OK(hipSetDevice(gpu));
  store<<<1, 64>>>(memory, 5);
  return hipDeviceSynchronize() == hipSuccess || (OK(hipDeviceReset()), false);
}

bool reads(int gpu, int* memory) {
  OK(hipSetDevice(gpu));
  load<<<1, 64>>>(GET(int*, hipHostMalloc, 256), memory);
  return hipDeviceSynchronize() == hipSuccess || (OK(hipDeviceReset()), false);
}

void code() {
  void** place = GET(void**, hipHostMalloc, 8);
  locate_code<<<1, 1>>>(place);
  FINISHED();
  int* instructions = static_cast<int*>(*place);
  CHECK(reads(0, instructions) && !writes(0, instructions));
  INVALID(hipMemcpy(instructions, pinned(), 4, hipMemcpyDefault));
  CHECK(writes(0, (int*)GET(void*, hipGetSymbolAddress, variable)) && writes(0, (int*)GET(void*, hipGetSymbolAddress, constant)));
  for (const bool packet : {false, true}) {
    overwrite_constants<<<1, 1>>>(packet);
    FAULTED();
  }
}

void gaps() {
  const size_t count = 1 << 18;
  int *first = allocate_on(0, 4 * count), *second = allocate_on(0, 4 * count);
  int* lower = std::min(first, second);
  CHECK(reads(0, lower + count));
  // An overrun that jumps over the gap does not find the image either.
  CHECK(uintptr_t(GET(void*, hipGetSymbolAddress, variable)) - uintptr_t(lower) > uint64_t{1} << 40);
  store<<<2 * count / 64, 64>>>(lower, 1);
  FAULTED();

  // There are more mappings here than a launch keeps at hand.
  int **cells = GET(int**, hipHostMalloc, 100 * sizeof(int*)), *sum = pinned();
  for (int index = 0; index < 100; index++) OK(hipMemcpy(cells[index] = allocate_on(0, 1 << 20), &index, 4, hipMemcpyDefault));
  gather<<<1, 64>>>(sum, cells, 100);
  FINISHED();
  CHECK(*sum == 9900);
  OK(hipFree(cells[50]));
  gather<<<1, 64>>>(sum, cells, 100);
  FAULTED();
}

void registered() {
  int* memory = pages(PAGE, PROT_READ | PROT_WRITE);
  OK(hipHostRegister(memory, PAGE, 0x8));  // AMD's runtime does not take this for read-only.
  CHECK(writes(0, memory) && writes(1, memory));
  OK(hipHostUnregister(memory));
  CHECK(!reads(0, memory));
}

struct Window {
  size_t bytes = 2 << 20;
  hipMemGenericAllocationHandle_t handle;
  int* memory = static_cast<int*>(GET(void*, hipMemAddressReserve, bytes, 0, nullptr, 0));
  Window() {
    hipMemAllocationProp properties = {};
    properties.type = hipMemAllocationTypePinned;
    properties.location = {hipMemLocationTypeDevice, 0};
    OK(hipMemCreate(&handle, bytes, &properties, 0));
    OK(hipMemMap(memory, bytes, 0, handle, 0));
  }
  void allow(int gpu, hipMemAccessFlags flags) {
    const hipMemAccessDesc access = {{hipMemLocationTypeDevice, gpu}, flags};
    OK(hipMemSetAccess(memory, bytes, &access, 1));
  }
};

void windows() {
  Window window;
  int *memory = window.memory, word = 0;
  CHECK(!reads(0, memory));
  window.allow(0, hipMemAccessFlagsProtRead);
  CHECK(reads(0, memory) && !writes(0, memory) && !reads(1, memory));
  OK(hipMemcpy(&word, memory, 4, hipMemcpyDefault));
  INVALID(hipMemcpy(memory, &word, 4, hipMemcpyDefault));
  INVALID(hipMemset(memory, 0, 4));
  window.allow(1, hipMemAccessFlagsProtReadWrite);
  CHECK(writes(1, memory) && !writes(0, memory) && !reads(2, memory));
  window.allow(1, hipMemAccessFlagsProtNone);
  CHECK(!reads(1, memory));
  OK(hipMemUnmap(memory, window.bytes));
  CHECK(!reads(0, memory));
  INVALID(hipMemcpy(&word, memory, 4, hipMemcpyDeviceToHost));
  INVALID(hipMemcpy(memory, &word, 4, hipMemcpyHostToDevice));
}

// GPU 1 runs a kernel, which has seen the memory by the time that GPU 0 lets go of it.
template <class Release> void release_under_a_kernel(int* memory, Release release) {
  int *started = pinned(), *go = pinned();
  OK(hipSetDevice(1));
  outlive<<<1, 1>>>(memory, started, go);
  while (!__atomic_load_n(started, __ATOMIC_ACQUIRE)) usleep(100);
  OK(hipSetDevice(0));
  release();
  __atomic_store_n(go, 1, __ATOMIC_RELEASE);
  OK(hipSetDevice(1));
  (void)hipDeviceSynchronize();
  OK(hipDeviceReset());
}

void released() {
  OK(hipSetDevice(1));
  OK(hipDeviceEnablePeerAccess(0, 0));
  int* large = allocate_on(0, 128 << 20);
  release_under_a_kernel(large, [&] { OK(hipFree(large)); });
  Window window;
  window.allow(1, hipMemAccessFlagsProtReadWrite);
  release_under_a_kernel(window.memory, [&] {
    window.allow(1, hipMemAccessFlagsProtNone);
    OK(hipMemUnmap(window.memory, window.bytes));
    OK(hipMemAddressFree(window.memory, window.bytes));
  });
}

void peers() {
  int *small = allocate_on(0), *large = allocate_on(0, 4 << 20);
  CHECK(!reads(1, small) && !writes(1, large));
  CHECK(writes(1, GET(int*, hipHostMalloc, 256)) && writes(2, GET(int*, hipMallocManaged, 256)));
  int word = 0;
  OK(hipMemcpy(&word, small, 4, hipMemcpyDeviceToHost));
  CHECK(!reads(2, small));

  // A copy between GPUs needs no peer access, and opens just the two buffers.
  int *source = allocate_on(0), *target = allocate_on(1);
  CHECK(writes(0, source));
  OK(hipMemcpyPeer(target, 1, source, 0, 256));
  CHECK(fetch(target, 64) == Ints(64, 5) && reads(1, source) && reads(0, target) && !reads(2, small));

  OK(hipSetDevice(1));
  OK(hipDeviceEnablePeerAccess(0, 0));
  int* later = allocate_on(0, 5 << 20);
  CHECK(writes(1, small) && writes(1, large) && writes(1, later) && writes(2, large));
  OK(hipSetDevice(1));
  OK(hipDeviceDisablePeerAccess(0));
  CHECK(writes(1, large) && !reads(1, allocate_on(0, 6 << 20)));
  CHECK(!reads(0, allocate_on(1)));
}

void pools() {
  const hipMemPool_t pool = GET(hipMemPool_t, hipDeviceGetDefaultMemPool, 0);
  const auto allocate = [&] {
    OK(hipSetDevice(0));
    return static_cast<int*>(GET(void*, hipMallocFromPoolAsync, 256, pool, nullptr));
  };
  int *earlier = allocate(), *plain = allocate_on(0);
  CHECK(!reads(1, earlier));
  hipMemAccessDesc access = {{hipMemLocationTypeDevice, 1}, hipMemAccessFlagsProtReadWrite};
  OK(hipMemPoolSetAccess(pool, &access, 1));
  CHECK(writes(1, earlier) && writes(1, allocate()) && !reads(2, earlier) && !reads(1, plain));
  access.flags = hipMemAccessFlagsProtNone;
  OK(hipMemPoolSetAccess(pool, &access, 1));
  CHECK(writes(1, earlier) && !reads(1, allocate()));
}

int main(int, char** words) {
  const std::string name = words[1];
  if (name == "code") code();
  else if (name == "gaps") gaps();
  else if (name == "registered") registered();
  else if (name == "windows") windows();
  else if (name == "released") released();
  else if (name == "peers") peers();
  else if (name == "pools") pools();
  else return 2;
  return done();
}
