// Work in one stream that does not wait for another's.

__global__ void produce(int* data, int value) {
  data[THREAD] = value;  // no_event: either, non_blocking: either, early_copy: either, two_producers: stream-race
}
__global__ void consume(const int* data, int* out) {
  out[THREAD] = data[THREAD];  // no_event: stream-race, non_blocking: stream-race, late_upload: stream-race
}

struct Event {
  hipEvent_t handle;

  Event() { OK(hipEventCreate(&handle)); }
  ~Event() { (void)hipEventDestroy(handle); }
  operator hipEvent_t() const { return handle; }
};

CASE(no_event) {
  Zeros data(64), out(64);
  Stream first, second;
  Event produced;
  produce<<<1, 64, 0, first>>>(data, 1);
  OK(hipEventRecord(produced, first));
  if (!bug) OK(hipStreamWaitEvent(second, produced, 0));
  consume<<<1, 64, 0, second>>>(data, out);
}

CASE(non_blocking) {
  Zeros data(64), out(64);
  Stream stream(bug ? hipStreamNonBlocking : hipStreamDefault);
  produce<<<1, 64>>>(data, 1);
  consume<<<1, 64, 0, stream>>>(data, out);
}

CASE(two_producers) {
  Raw data(64);
  Stream first, second;
  produce<<<1, 64, 0, first>>>(data, 1);
  if (!bug) OK(hipStreamSynchronize(first));
  produce<<<1, 64, 0, second>>>(data, 2);
}

CASE(early_copy) {
  Zeros data(64);
  int result[64];
  Stream stream(hipStreamNonBlocking);
  produce<<<1, 64, 0, stream>>>(data, 1);
  while (!bug && hipStreamQuery(stream) == hipErrorNotReady) {}
  OK(hipMemcpy(result, data, sizeof result, hipMemcpyDeviceToHost));  // early_copy: stream-race
}

CASE(late_upload) {
  Zeros data(64), out(64);
  int* staged;
  OK(hipHostMalloc(&staged, 256));
  std::memset(staged, 0, 256);
  Stream copies, kernels;
  Event uploaded;
  if (bug) OK(hipEventRecord(uploaded, copies));
  OK(hipMemcpyAsync(data, staged, 256, hipMemcpyHostToDevice, copies));  // late_upload: either
  if (!bug) OK(hipEventRecord(uploaded, copies));
  OK(hipStreamWaitEvent(kernels, uploaded, 0));
  consume<<<1, 64, 0, kernels>>>(data, out);
  OK(hipHostFree(staged));
}

__global__ void look_at(const int* data, int* out) { out[THREAD] = data[THREAD]; }  // cleared_early: either
CASE(cleared_early) {
  Ramp data(64), out(64);
  Stream first, second;
  Event read;
  look_at<<<1, 64, 0, first>>>(data, out);
  OK(hipEventRecord(read, first));
  if (!bug) OK(hipEventSynchronize(read));
  OK(hipMemsetAsync(data, 0, 256, second));  // cleared_early: stream-race
}

__global__ void fill_borrowed(int* data) { data[THREAD] = 1; }  // freed_elsewhere: use-after-free
CASE(freed_elsewhere) {
  Stream owner, user;
  int* data;
  OK(hipMallocAsync(&data, 256, owner));
  OK(hipStreamSynchronize(owner));
  fill_borrowed<<<1, 64, 0, user>>>(data);
  OK(hipFreeAsync(data, bug ? owner : user));  // freed_elsewhere: also
  OK(hipStreamSynchronize(user));
}

__global__ void through_scratch(int* scratch, int* out) {
  scratch[THREAD] = THREAD;  // missing_edge: stream-race
  __syncthreads();
  out[THREAD] = scratch[63 - THREAD];
}
CASE(missing_edge) {
  Raw scratch(64), left(64), right(64);
  Stream origin, fork;
  Event forked, joined;
  hipGraph_t inner, outer;
  hipGraphNode_t child;
  hipGraphExec_t executable;
  OK(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
  if (bug) OK(hipEventRecord(forked, origin));
  through_scratch<<<1, 64, 0, origin>>>(scratch, left);
  if (!bug) OK(hipEventRecord(forked, origin));
  OK(hipStreamWaitEvent(fork, forked, 0));
  through_scratch<<<1, 64, 0, fork>>>(scratch, right);
  OK(hipMemsetAsync(left, 0, 256, origin));
  OK(hipEventRecord(joined, fork));
  OK(hipStreamWaitEvent(origin, joined, 0));
  OK(hipStreamEndCapture(origin, &inner));
  OK(hipGraphCreate(&outer, 0));
  OK(hipGraphAddChildGraphNode(&child, outer, nullptr, 0, inner));
  OK(hipGraphAddChildGraphNode(&child, outer, &child, 1, inner));
  OK(hipGraphInstantiate(&executable, outer, nullptr, nullptr, 0));
  for (int launch = 0; launch < 2; launch++) OK(hipGraphLaunch(executable, origin));
  EXPECT(right.at(1) == 62 && left.at(1) == 0);
}
