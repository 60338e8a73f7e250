// Memory that is not there.

KERNEL write_past_end(int* out, int n) {
  if (bug ? INDEX <= n : INDEX < n) out[INDEX] = 1;  // write_past_end: out-of-bounds
}
CASE(write_past_end) { write_past_end<bug><<<2, 64>>>(Raw(100), 100); }

KERNEL read_before_start(const int* in, int* out) {
  const int left = bug || INDEX > 0 ? INDEX - 1 : 0;
  out[INDEX] = in[left] + 1;  // read_before_start: out-of-bounds
}
CASE(read_before_start) {
  Raw out(64);
  read_before_start<bug><<<1, 64>>>(Ramp(64), out);
}

__global__ void fill_bytes(char* out) { out[THREAD] = 1; }  // one_byte_over: out-of-bounds
CASE(one_byte_over) { fill_bytes<<<1, 14>>>(Raw<char>(bug ? 13 : 14)); }

__global__ void copy_vectors(const float4* in, float4* out) {
  out[THREAD] = in[THREAD];  // vector_tail: out-of-bounds
}
CASE(vector_tail) { copy_vectors<<<1, 8>>>((float4*)Ramp<float>(bug ? 31 : 32).data, Raw<float4>(8)); }

__global__ void broadcast(const int* __restrict__ in, int* __restrict__ out, int at) {
  out[THREAD] = in[at] * 3;  // uniform_read: out-of-bounds
}
CASE(uniform_read) { broadcast<<<1, 64>>>(Ramp(10), Raw(64), bug ? 10 : 9); }

__global__ void add_pair(const int* __restrict__ in, int* __restrict__ out, int at) {
  out[THREAD] = in[at] + in[at + 1];  // uniform_pair: out-of-bounds
}
CASE(uniform_pair) { add_pair<<<1, 64>>>(Ramp(10), Raw(64), bug ? 9 : 8); }

__global__ void count_into(int* bins, const int* in) { atomicAdd(&bins[in[THREAD]], 1); }  // atomic_over: out-of-bounds
CASE(atomic_over) { count_into<<<1, 17>>>(Zeros(bug ? 16 : 17), Ramp(17)); }

__global__ void write_strided(int* out, int stride) { out[THREAD * stride] = 1; }  // wrong_stride: out-of-bounds
CASE(wrong_stride) {
  Raw out(64), neighbour(1 << 16);
  write_strided<<<1, 64>>>(out, bug ? 1024 : 1);
}

__global__ void write_first(int* out) { out[THREAD] = 1; }  // null_pointer: out-of-bounds
CASE(null_pointer) { write_first<<<1, 1>>>(bug ? nullptr : Raw(1).data); }

__device__ int table[10];
__global__ void fill_table() { table[THREAD] = 1; }  // variable_over: out-of-bounds
CASE(variable_over) { fill_table<<<1, bug ? 11 : 10>>>(); }

__global__ void stage(int* out) {
  __shared__ int tile[100];
  tile[THREAD] = THREAD;  // lds_write_over: out-of-bounds
  __syncthreads();
  out[THREAD] = tile[THREAD / 2];
}
CASE(lds_write_over) { stage<<<1, bug ? 101 : 100>>>(Raw(101)); }

KERNEL shift_left(int* out) {
  extern __shared__ int row[];
  row[THREAD] = THREAD;
  __syncthreads();
  out[THREAD] = row[bug ? THREAD + 1 : (THREAD + 1) % 64];  // lds_read_over: out-of-bounds
}
CASE(lds_read_over) { shift_left<bug><<<1, 64, 64 * sizeof(int)>>>(Raw(64)); }

__device__ __noinline__ void put(int* out, int at) { out[at] = 1; }  // in_callee: out-of-bounds
__global__ void call_put(int* out) { put(out, THREAD); }             // in_callee: also
CASE(in_callee) { call_put<<<1, 33>>>(Raw(bug ? 32 : 33)); }

__global__ void double_all(int* data) { data[THREAD] *= 2; }  // after_free: use-after-free
CASE(after_free) {
  int* data;
  OK(hipMalloc(&data, 256));  // after_free: also
  OK(hipMemset(data, 0, 256));
  if (bug) OK(hipFree(data));  // after_free: also
  Zeros same_size(64);
  double_all<<<1, 64>>>(data);
  if (!bug) OK(hipFree(data));
}

__global__ void fill_pooled(int* data) { data[THREAD] = 1; }  // after_stream_free: use-after-free
CASE(after_stream_free) {
  Stream stream;
  int* data;
  OK(hipMallocAsync(&data, 256, stream));
  if (bug) OK(hipFreeAsync(data, stream));  // after_stream_free: also
  fill_pooled<<<1, 64, 0, stream>>>(data);
  if (!bug) OK(hipFreeAsync(data, stream));
}

CASE(copy_after_free) {
  int *data, value = 0;
  OK(hipMalloc(&data, 4));
  if (bug) OK(hipFree(data));
  (void)hipMemcpy(data, &value, 4, hipMemcpyHostToDevice);  // copy_after_free: use-after-free
  if (!bug) OK(hipFree(data));
}

CASE(copy_over) {
  int values[11] = {};
  (void)hipMemcpy(Raw(bug ? 10 : 11), values, sizeof values, hipMemcpyHostToDevice);  // copy_over: out-of-bounds
}

CASE(double_free) {
  int* data;
  OK(hipMalloc(&data, 4));
  OK(hipFree(data));             // double_free: also
  if (bug) (void)hipFree(data);  // double_free: invalid-free
}

__device__ __noinline__ int descend(int depth) {  // deep_recursion: stack-overflow
  volatile int kept = depth;
  return depth ? descend(depth - 1) ^ kept : 0;
}
__global__ void recurse(int* out, int depth) { *out = descend(depth); }  // deep_recursion: also
CASE(deep_recursion) { recurse<<<1, 1>>>(Raw(1), bug ? 10000 : 3); }

__global__ void pick(int* out, int at) {
  volatile int own[8] = {};
  own[at] = 1;  // private_over: stack-overflow
  *out = own[0];
}
CASE(private_over) { pick<<<1, 1>>>(Raw(1), bug ? 5000 : 5); }

__global__ void increment(int* data) { data[THREAD]++; }  // heap_in_kernel: host-memory-on-device
CASE(heap_in_kernel) {
  std::vector<int> data(64);
  if (!bug) OK(hipHostRegister(data.data(), 256, 0));
  increment<<<1, 64>>>(data.data());
  if (!bug) OK(hipHostUnregister(data.data()));
}

__global__ void report_to(int* out) { *out = 1; }  // stack_in_kernel: host-memory-on-device
CASE(stack_in_kernel) {
  int result;
  report_to<<<1, 1>>>(bug ? &result : Raw(1).data);
  (void)hipDeviceSynchronize();
}

CASE(host_reads_device) {
  Ramp data(8);
  EXPECT((bug ? data.data[3] : data.at(3)) == 3);  // host_reads_device: device-memory-on-host
}

CASE(host_writes_device) {
  volatile int* data;
  OK(bug ? hipMalloc((void**)&data, 32) : hipMallocManaged((void**)&data, 32));  // host_writes_device: also
  data[2] = 1;  // host_writes_device: device-memory-on-host
  OK(hipFree((void*)data));
}

CASE(device_leak) {
  for (int round = 0; round < 3; round++) {
    int* data;
    OK(hipMalloc(&data, 1000));  // device_leak: leak
    if (!bug) OK(hipFree(data));
  }
}

CASE(pinned_leak) {
  int* data;
  OK(hipHostMalloc(&data, 64));  // pinned_leak: leak
  if (!bug) OK(hipHostFree(data));
}
