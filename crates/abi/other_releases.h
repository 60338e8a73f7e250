// The types and constants of HIP that the headers of HIP 7.2 lack: those of older releases that differ, under names that
// end in their last major, and those that came up to 7.18.
#pragma once
#include <hip/hip_runtime_api.h>

typedef struct {
  void* data;
  hipChannelFormatDesc desc;
  unsigned type, width, height, depth, Format, NumChannels;
  unsigned char isDrv;
  unsigned textureType, flags;
} hipArray5;

enum { hipMemoryTypeHost5, hipMemoryTypeDevice5, hipMemoryTypeArray5, hipMemoryTypeUnified5, hipMemoryTypeManaged5 };

typedef struct {
  unsigned srcXInBytes, srcY, srcZ, srcLOD, srcMemoryType;
  void *srcHost, *srcDevice, *srcArray;
  unsigned srcPitch, srcHeight, dstXInBytes, dstY, dstZ, dstLOD, dstMemoryType;
  void *dstHost, *dstDevice, *dstArray;
  unsigned dstPitch, dstHeight, WidthInBytes, Height, Depth;
} HIP_MEMCPY3D5;

typedef struct {
  void* dst;
  size_t pitch;
  unsigned value, elementSize;
  size_t width, height;
} HIP_MEMSET_NODE_PARAMS6;

enum {
  hipErrorInvalidResourceType = 914,
  hipErrorInvalidResourceConfiguration = 915,
  hipErrorStreamDetached = 916,
  hipErrorInvalidClusterSize = 1054,

  hipMemAllocationTypeManaged = 2,
  hipInitDeviceFlagsAreValid = 1,
  hipLaunchAttributeClusterDimension = 4,

  hipFuncAttributeClusterDimMustBeSet = 10,
  hipFuncAttributeClusterSchedulingPolicyPreference = 15,

  hipMemcpyFlagExtOpSwap = 0x200,
  hipMemcpyFlagExtOpIndirectSrc = 0x400,
  hipMemcpyFlagExtOpIndirectDst = 0x800,

  hipDevResourceTypeInvalid = 0,
  hipDevResourceTypeSm = 1,
  hipDevSmResourceGroupBackfill = 1,
  hipDevSmResourceSplitIgnoreSmCoscheduling = 1,
};

typedef struct {
  unsigned srcAccessOrder;
  hipMemLocation srcLocHint, dstLocHint;
  unsigned flags, reserved[8];
} hipExtMemcpyAttributes;

typedef struct {
  size_t alignment, size;
} hipArrayMemoryRequirements;

typedef struct {
  unsigned smCount, minSmPartitionSize, smCoscheduledAlignment, flags;
} hipDevSmResource;

typedef struct hipDevResource {
  unsigned type;
  unsigned char internal[92];
  hipDevSmResource sm;
  // The rest of a union of 40 bytes, whose other members describe work queues.
  unsigned char otherKinds[24];
  struct hipDevResource* nextResource;
} hipDevResource;

typedef struct {
  unsigned smCount, coscheduledSmCount, preferredCoscheduledSmCount, flags, reserved[12];
} hipDevSmResourceGroupParams;

// What __hipOnError is given.
typedef struct {
  unsigned version, code;
  const char *name, *text;
} hipErrorInfo;
