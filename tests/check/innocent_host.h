// Correct host code that a simpler checker would object to.
#include <fcntl.h>
#include <unistd.h>

INNOCENT(slots_of_one_page) {
  Pinned slots(128);
  Raw data(128);
  Stream stream;
  for (int slot = 0; slot < 128; slot += 64) {
    std::fill_n(slots + slot, 64, slot);
    OK(hipMemcpyAsync(data + slot, slots + slot, 256, hipMemcpyHostToDevice, stream));
  }
  EXPECT(slots[0] == 0 && data.at(64) == 64);
}

INNOCENT(file_read_beside_copy) {
  const int chunk = 2500, zeroes = open("/dev/zero", O_RDONLY);
  Pinned staging(3 * chunk);
  Raw data(3 * chunk);
  for (int at = 0; at < 3 * chunk; at += chunk) {
    EXPECT(read(zeroes, staging + at, 4 * chunk) == 4 * chunk);
    OK(hipMemcpyAsync(data + at, staging + at, 4 * chunk, hipMemcpyHostToDevice));
  }
}

__global__ void tell_host(int* message, volatile int* flag) {
  *message = 42;
  __threadfence_system();
  *flag = 1;
}
__global__ void raise_flag(volatile int* flag) { *flag = 2; }
__global__ void wait_for_host(volatile int* flag, const int* message, int* out) {
  while (*flag != 3) {}
  __threadfence_system();
  *out = *message;
}
INNOCENT(flags_in_pinned_memory) {
  Pinned message(1), memory(1);
  Raw out(1);
  volatile int& flag = memory[0] = 0;
  tell_host<<<1, 1>>>(message, memory);
  while (flag != 1) {}
  EXPECT(message[0] == 42);
  raise_flag<<<1, 1>>>(memory);
  while (flag != 2) {}
  wait_for_host<<<1, 1>>>(memory, message, out);
  message[0] = 7;
  __atomic_store_n(&flag, 3, __ATOMIC_RELEASE);
  EXPECT(out.at(0) == 7);
}

INNOCENT(ways_of_waiting) {
  Managed data(64);
  Stream stream;
  Event done;
  std::fill_n(data.data, 64, 0);
  add_up<<<1, 64, 0, stream>>>(data);
  OK(hipLaunchHostFunc(stream, [](void* data) { *static_cast<int*>(data) += 1; }, data));
  add_up<<<1, 64, 0, stream>>>(data);
  OK(hipEventRecord(done, stream));
  while (hipEventQuery(done) == hipErrorNotReady) {}
  EXPECT(data[0] == 3);
  add_up<<<1, 64, 0, stream>>>(data);
  EXPECT(Zeros(1).at(0) == 0 && data[0] == 4);
}

__global__ void fill_interior(int* out) { out[(blockIdx.x + 1) * 34 + THREAD + 1] = 1; }
__global__ void append_odd(int* out, int* count) {
  if (INDEX % 2) out[atomicAdd(count, 1)] = INDEX;
}
__global__ void keep_thirds(int* out) {
  if (THREAD % 3 == 0) out[THREAD / 3] = THREAD;
}
INNOCENT(gaps_in_results) {
  Raw grid(34 * 34), list(128), kept(64);
  Raw<Padded> padded(128);
  fill_interior<<<32, 32>>>(grid);
  append_odd<<<2, 64>>>(list, Zeros(1));
  keep_thirds<<<1, 64>>>(kept);
  make_padded<<<1, 128>>>(padded);
  std::vector<char> copy(8192);
  for (const Raw<>* each : {&grid, &list, &kept}) OK(hipMemcpy(copy.data(), *each, 4 * each->count, hipMemcpyDefault));
  OK(hipMemcpy(copy.data(), padded, 128 * sizeof(Padded), hipMemcpyDeviceToHost));
  EXPECT(padded.at(3).count == 3);
}
