// Code that assumes more lanes than its warp has.

KERNEL least_of_warp(const int* in, int* out) {
  int least = in[THREAD];
  for (int distance = warpSize / 2; distance; distance /= 2) {
    const int other = __shfl_down(least, distance);  // short_warp: absent-lane
    if (bug || THREAD + distance < blockDim.x) least = min(least, other);
  }
  if (THREAD == 0) *out = least;
}
CASE(short_warp) { least_of_warp<bug><<<1, 20>>>(Ramp(20), Raw(1)); }

KERNEL pass_left(int* out) {
  int right = 0;
  if (!bug) right = __shfl_down(THREAD, 1);
  if (THREAD % 2) return;
  if (bug) right = __shfl_down(THREAD, 1);  // inactive_lane: absent-lane
  out[THREAD] = right;
}
CASE(inactive_lane) { pass_left<bug><<<1, 64>>>(Raw(64)); }

KERNEL largest_of_64(const int* in, int* out) {
  const int width = bug ? 64 : warpSize;
  int largest = in[THREAD];
  for (int mask = width / 2; mask; mask /= 2) largest = max(largest, __shfl_xor(largest, mask, width));  // lane_32: absent-lane
  out[THREAD] = largest;
}
CASE(lane_32) { largest_of_64<bug><<<1, 64>>>(Ramp(64), Raw(64)); }

KERNEL sum_of_64(const float* in, float* out) {
  float sum = in[THREAD];
  for (int distance = bug ? 32 : warpSize / 2; distance; distance /= 2) sum += __shfl_down(sum, distance);  // counted_twice: absent-lane
  if (THREAD == 0) *out = sum;
}
CASE(counted_twice) { sum_of_64<bug><<<1, 64>>>(Ramp<float>(64), Raw<float>(1)); }
