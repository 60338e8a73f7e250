// Host code that does not wait for the GPU, or that misuses a call.

template <class T = int>
struct HostVisible {
  T* data;
  bool is_managed;

  HostVisible(size_t count, bool is_managed) : is_managed(is_managed) {
    OK(is_managed ? hipMallocManaged(&data, count * sizeof(T)) : hipHostMalloc(&data, count * sizeof(T)));
  }
  ~HostVisible() { (void)(is_managed ? hipFree(data) : hipHostFree(data)); }
  operator T*() const { return data; }
};

struct Pinned : HostVisible<> {
  explicit Pinned(size_t count) : HostVisible(count, false) {}
};

struct Managed : HostVisible<> {
  explicit Managed(size_t count) : HostVisible(count, true) {}
};

volatile int sink;

CASE(pinned_read_early) {
  Ramp data(8);
  Pinned result(8);
  Stream stream, other;
  OK(hipMemcpyAsync(result, data, 32, hipMemcpyDeviceToHost, stream));  // pinned_read_early: also
  OK(hipStreamSynchronize(bug ? other : stream));
  sink = result[3];  // pinned_read_early: host-race
}

CASE(staging_reused) {
  Raw data(8192);
  Pinned staging(4096);
  Stream stream;
  Event copied;
  for (int half = 0; half < 2; half++) {
    if (!bug) OK(hipEventSynchronize(copied));
    staging[100] = half;  // staging_reused: host-race
    OK(hipMemcpyAsync(data + 4096 * half, staging, 16384, hipMemcpyHostToDevice, stream));  // staging_reused: also
    OK(hipEventRecord(copied, stream));
  }
}

// It runs for long enough that the host would get there first.
__global__ void sum_slowly(int* sum, int rounds) {
  unsigned hash = THREAD;
  for (int round = 0; round < rounds; round++) hash = hash * 33 ^ round;
  atomicAdd(sum, hash & 1);
}
CASE(managed_read_early) {
  Managed sum(1);
  sum[0] = 0;
  sum_slowly<<<2, 64>>>(sum, 2000);  // managed_read_early: also
  if (!bug) OK(hipDeviceSynchronize());
  sink = sum[0];  // managed_read_early: host-race
}

__global__ void take_input(const int* in, int* out) { out[THREAD] = in[THREAD]; }  // managed_rewritten: also
CASE(managed_rewritten) {
  Managed in(64);
  Raw out(64);
  std::fill_n(in.data, 64, 1);
  take_input<<<1, 64>>>(in, out);
  sink = in[5];
  if (!bug) OK(hipDeviceSynchronize());
  in[5] = 2;  // managed_rewritten: host-race
}

__global__ void add_up(int* data) { data[THREAD] += 1; }  // managed_not_cleared: uninitialised-read
CASE(managed_not_cleared) {
  Managed data(64);
  std::memset(data, 0, bug ? 64 : 64 * sizeof(int));
  add_up<<<1, 64>>>(data);
}

__global__ void triple(int* data) { data[THREAD] *= 3; }  // pinned_not_filled: uninitialised-read
CASE(pinned_not_filled) {
  Pinned staging(64);
  Raw data(64);
  std::fill_n(staging.data, bug ? 63 : 64, 1);
  OK(hipMemcpy(data, staging, 256, hipMemcpyHostToDevice));
  triple<<<1, 64>>>(data);
}

__global__ void number(int* out, int n) {
  if (INDEX < n) out[INDEX] = INDEX;  // short_grid: also
}
CASE(short_grid) {
  Raw out(200);
  int result[200];
  number<<<bug ? 200 / 64 : 4, 64>>>(out, 200);
  OK(hipMemcpy(result, out, sizeof result, hipMemcpyDeviceToHost));  // short_grid: unwritten-result
}

CASE(wrong_buffer) {
  Raw out(64), other(64);
  int result[64];
  number<<<1, 64>>>(out, 64);
  OK(hipMemcpy(result, bug ? other : out, sizeof result, hipMemcpyDeviceToHost));  // wrong_buffer: unwritten-result
}

CASE(block_too_large) {
  Raw out(2048);
  number<<<1, 2048>>>(out, 2048);  // block_too_large: refused-launch
  if (!bug && hipGetLastError() != hipSuccess) number<<<2, 1024>>>(out, 2048);
  sink = out.at(0);
}

CASE(pointers_swapped) {
  Ramp data(8);
  int values[8] = {};
  OK(hipMemcpy(values, data, 32, bug ? hipMemcpyHostToDevice : hipMemcpyDeviceToHost));  // pointers_swapped: copy-direction
}
