// Every copy and set. Built with and without per-thread default streams.
#include <numeric>

#include "check.h"

constexpr auto H2D = hipMemcpyHostToDevice, D2H = hipMemcpyDeviceToHost, D2D = hipMemcpyDeviceToDevice;
__device__ int table[4] = {1, 2, 3, 4};
hipStream_t stream;

Ints counting(int count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

void linear() {
  Ints host = counting(8), back(8, -1);
  int *a = on_device(Ints(8)), *b = on_device(Ints(8));
  OK(hipMemcpyHtoD(a, &host[0], 8));
  OK(hipMemcpyHtoDAsync(a + 2, &host[2], 8, stream));
  OK(hipMemcpyAsync(a + 4, &host[4], 8, H2D, stream));
  OK(hipMemcpyWithStream(a + 6, &host[6], 8, H2D, stream));
  OK(hipMemcpyDtoD(b, a, 8));
  OK(hipMemcpyDtoDAsync(b + 2, a + 2, 8, stream));
  OK(hipMemcpyPeer(b + 4, 0, a + 4, 0, 8));
  OK(hipMemcpyPeerAsync(b + 6, 0, a + 6, 0, 8, stream));
  OK(hipMemcpyDtoH(&back[0], b, 16));
  OK(hipMemcpyDtoHAsync(&back[4], b + 4, 16, stream));
  CHECK(back == host);

  Gate gate(stream);
  OK(hipMemcpyAsync(a, &host[7], 4, H2D, stream));
  host[7] = -1;  // a pageable source is free again on return
  gate.open();
  OK(hipStreamSynchronize(stream));
  CHECK(fetch(a, 1)[0] == 7);

  INVALID(hipMemcpy(a + 1, b, 32, D2D));
  INVALID(hipMemcpy(nullptr, b, 4, D2D));
  INVALID(hipMemcpy(back.data(), host.data(), 4, H2D));
  INVALID(hipMemcpy(a, (void*)0x1234560000, 4, D2D));
  INVALID(hipMemcpy(back.data(), host.data(), SIZE_MAX, hipMemcpyHostToHost));
  FAILS(hipErrorInvalidMemcpyDirection, hipMemcpy(a, b, 4, hipMemcpyKind(9)));
  OK(hipMemcpy(nullptr, nullptr, 0, D2D));

  const Ints large = counting(5'000'001);
  int* big = on_device(large);
  CHECK(fetch(big, large.size()) == large);
  OK(hipMemsetD32(big, 0x01020304, large.size()));
  CHECK(fetch(big, large.size()) == Ints(large.size(), 0x01020304));
}

void symbols() {
  Ints values = {8, 9}, back(4);
  OK(hipMemcpyToSymbol(table, &values[0], 4, 4));
  OK(hipMemcpyToSymbolAsync(table, &values[1], 4, 12, H2D, stream));
  OK(hipMemcpyFromSymbolAsync(&back[2], table, 8, 8, D2H, stream));
  OK(hipMemcpyFromSymbol(&back[0], table, 8));
  CHECK(back == Ints{1, 8, 3, 9} && GET(size_t, hipGetSymbolSize, table) == 16);
  int* address = (int*)GET(void*, hipGetSymbolAddress, table);
  CHECK(fetch(address, 4) == back);
  INVALID(hipMemset(address, 0, 17));
  INVALID(hipMemcpyToSymbol(table, &values[0], 8, 12));
  FAILS(hipErrorInvalidSymbol, hipMemcpyToSymbol((const void*)&values, &values[0], 4));
}

void sets() {
  int* a = on_device(Ints(12));
  OK(hipMemset(a, 0x101, 4));
  OK(hipMemsetAsync(a + 1, 2, 3, stream));
  OK(hipMemsetD8(a + 2, 3, 1));
  OK(hipMemsetD8Async(a + 3, 4, 2, stream));
  OK(hipMemsetD16(a + 4, 0x506, 2));
  OK(hipMemsetD16Async(a + 5, 0x708, 1, stream));
  OK(hipMemsetD32Async(a + 6, -9, 1, stream));
  OK(hipStreamSynchronize(stream));
  CHECK(fetch(a, 8) == Ints{0x1010101, 0x20202, 3, 0x404, 0x5060506, 0x708, -9, 0});
  OK(hipMemset(a, 0, 48));
  OK(hipMemset2D(a, 8, 1, 1, 2));
  OK(hipMemset2DAsync(a + 1, 8, 2, 2, 2, stream));
  OK(hipMemset3D(make_hipPitchedPtr(a + 4, 8, 8, 2), 3, make_hipExtent(1, 1, 2)));
  OK(hipMemset3DAsync(make_hipPitchedPtr(a + 5, 8, 8, 2), 4, make_hipExtent(1, 2, 2), stream));
  OK(hipStreamSynchronize(stream));
  CHECK(fetch(a, 12) == Ints{1, 0x202, 1, 0x202, 3, 4, 0, 4, 3, 4, 0, 4});
  INVALID(hipMemset(a, 0, 49));
  INVALID(hipMemset2D(a, 8, 0, 9, 2));
  INVALID(hipMemset2D(a, SIZE_MAX, 0, 1, 3));
}

void rectangles() {
  const auto format = hipCreateChannelDesc<int>();
  Ints host = counting(12), back(12);
  int* rows = on_device(Ints(12));
  OK(hipMemcpy2D(rows, 16, host.data(), 12, 8, 3, H2D));
  OK(hipMemcpy2DAsync(back.data(), 4, rows + 1, 16, 4, 3, D2H, stream));
  CHECK(fetch(rows, 6) == Ints{0, 1, 0, 0, 3, 4} && back[2] == 7);
  FAILS(hipErrorInvalidPitchValue, hipMemcpy2D(rows, 4, host.data(), 12, 8, 3, H2D));
  INVALID(hipMemcpy2D(rows, 24, host.data(), 12, 8, 3, H2D));

  hipArray_t array = GET(hipArray_t, hipMallocArray, &format, 4, 3), other = GET(hipArray_t, hipMallocArray, &format, 4, 3);
  auto contents = [&](hipArray_t of) {
    OK(hipMemcpy2DFromArray(back.data(), 16, of, 0, 0, 16, 3, D2H));
    return back;
  };
  OK(hipMemcpy2DToArray(array, 0, 0, host.data(), 16, 16, 3, H2D));
  OK(hipMemcpy2DToArrayAsync(other, 0, 0, Ints(12).data(), 16, 16, 3, H2D, stream));
  OK(hipStreamSynchronize(stream));
  OK(hipMemcpy2DArrayToArray(other, 8, 1, array, 4, 0, 8, 2, D2D));
  CHECK(contents(other) == Ints{0, 0, 0, 0, 0, 0, 1, 2, 0, 0, 5, 6});
  OK(hipMemcpyToArray(other, 12, 0, &host[3], 24, H2D));
  CHECK(contents(other) == Ints{0, 0, 0, 3, 4, 5, 6, 7, 8, 0, 5, 6});
  OK(hipMemcpyFromArray(&back[0], array, 8, 1, 12, D2H));
  OK(hipMemcpy2DFromArrayAsync(&back[3], 4, array, 12, 1, 4, 2, D2H, stream));
  CHECK(Ints(&back[0], &back[5]) == Ints{6, 7, 8, 7, 11});
  INVALID(hipMemcpy2DToArray(array, 4, 0, host.data(), 16, 16, 1, H2D));

  hip_Memcpy2D copy{};
  copy.srcMemoryType = hipMemoryTypeArray, copy.srcArray = array, copy.srcXInBytes = 4, copy.srcY = 1;
  copy.dstMemoryType = hipMemoryTypeHost, copy.dstHost = back.data(), copy.dstPitch = 4, copy.WidthInBytes = 4, copy.Height = 2;
  OK(hipMemcpyParam2D(&copy));
  copy.dstY = 2, copy.srcY = 0;
  OK(hipMemcpyParam2DAsync(&copy, stream));
  copy.dstY = 4, copy.srcXInBytes = 8;
  OK(hipDrvMemcpy2DUnaligned(&copy));
  CHECK(Ints(&back[0], &back[6]) == Ints{5, 9, 1, 5, 2, 6});

  HIP_ARRAY_DESCRIPTOR description{4, 0, HIP_AD_FORMAT_SIGNED_INT32, 1};
  hipArray_t line = GET(hipArray_t, hipArrayCreate, &description);
  OK(hipMemcpyHtoA(line, 0, &host[9], 4));
  OK(hipMemcpyHtoAAsync(line, 4, &host[8], 4, stream));
  OK(hipMemcpyDtoA(line, 8, rows + 5, 4));
  OK(hipMemcpyAtoA(line, 12, line, 0, 4));
  OK(hipMemcpyAtoD(rows, line, 8, 4));
  OK(hipMemcpyAtoHAsync(&back[0], line, 0, 8, stream));
  OK(hipMemcpyAtoH(&back[2], line, 8, 8));
  CHECK(Ints(&back[0], &back[4]) == Ints{9, 8, 4, 9} && fetch(rows, 1)[0] == 4);
  CHECK(GET(HIP_ARRAY_DESCRIPTOR, hipArrayGetDescriptor, array).Height == 3 && GET(hipChannelFormatDesc, hipGetChannelDesc, line).x == 32);
  OK(hipArrayDestroy(line));
  FAILS(hipErrorInvalidHandle, hipArrayGetDescriptor(&description, line));
}

void boxes() {
  const auto format = hipCreateChannelDesc<int>();
  Ints host = counting(24), back(4);
  hipArray_t array = GET(hipArray_t, hipMalloc3DArray, &format, make_hipExtent(2, 3, 4), 0);
  hipMemcpy3DParms in{}, out{};
  in.srcPtr = make_hipPitchedPtr(host.data(), 8, 2, 3), in.dstArray = array, in.extent = {2, 3, 4}, in.kind = H2D;
  OK(hipMemcpy3D(&in));
  out.srcArray = array, out.srcPos = {1, 1, 2}, out.dstPtr = make_hipPitchedPtr(back.data(), 4, 1, 2);
  out.extent = {1, 2, 2}, out.kind = D2H;
  OK(hipMemcpy3DAsync(&out, stream));
  CHECK(back == Ints{15, 17, 21, 23});
  out.srcPos.z = 3;
  INVALID(hipMemcpy3D(&out));

  const auto description = GET(HIP_ARRAY3D_DESCRIPTOR, hipArray3DGetDescriptor, array);
  HIP_MEMCPY3D copy{};
  copy.srcMemoryType = copy.dstMemoryType = hipMemoryTypeArray, copy.WidthInBytes = 8, copy.Height = copy.Depth = 1;
  copy.srcArray = array, copy.srcZ = 3, copy.dstArray = GET(hipArray_t, hipArray3DCreate, &description);
  OK(hipDrvMemcpy3D(&copy));
  copy.srcArray = copy.dstArray, copy.srcZ = 0, copy.dstMemoryType = hipMemoryTypeHost, copy.dstHost = back.data();
  OK(hipDrvMemcpy3DAsync(&copy, stream));
  hipExtent extent;
  OK(hipArrayGetInfo(nullptr, &extent, nullptr, copy.srcArray));
  CHECK(back == Ints{18, 19, 21, 23} && extent.depth == 4);
  INVALID(hipMalloc3DArray(&array, &format, make_hipExtent(1 << 20, 1, 1), 0));
}

int main() {
  OK(hipStreamCreate(&stream));
#ifdef HIP_API_PER_THREAD_DEFAULT_STREAM
  stream = nullptr;
#endif
  linear();
  symbols();
  sets();
  rectangles();
  boxes();
}
