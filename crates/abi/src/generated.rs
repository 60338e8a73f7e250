//! Generated from AMD's headers by `scripts/hip-abi`.

pub const hipJitOptionMaxRegisters: u32 = 0;
pub const hipJitOptionThreadsPerBlock: u32 = 1;
pub const hipJitOptionWallTime: u32 = 2;
pub const hipJitOptionInfoLogBuffer: u32 = 3;
pub const hipJitOptionInfoLogBufferSizeBytes: u32 = 4;
pub const hipJitOptionErrorLogBuffer: u32 = 5;
pub const hipJitOptionErrorLogBufferSizeBytes: u32 = 6;
pub const hipJitOptionOptimizationLevel: u32 = 7;
pub const hipJitOptionTargetFromContext: u32 = 8;
pub const hipJitOptionTarget: u32 = 9;
pub const hipJitOptionFallbackStrategy: u32 = 10;
pub const hipJitOptionGenerateDebugInfo: u32 = 11;
pub const hipJitOptionLogVerbose: u32 = 12;
pub const hipJitOptionGenerateLineInfo: u32 = 13;
pub const hipJitOptionCacheMode: u32 = 14;
pub const hipJitOptionSm3xOpt: u32 = 15;
pub const hipJitOptionFastCompile: u32 = 16;
pub const hipJitOptionGlobalSymbolNames: u32 = 17;
pub const hipJitOptionGlobalSymbolAddresses: u32 = 18;
pub const hipJitOptionGlobalSymbolCount: u32 = 19;
pub const hipJitOptionLto: u32 = 20;
pub const hipJitOptionFtz: u32 = 21;
pub const hipJitOptionPrecDiv: u32 = 22;
pub const hipJitOptionPrecSqrt: u32 = 23;
pub const hipJitOptionFma: u32 = 24;
pub const hipJitOptionPositionIndependentCode: u32 = 25;
pub const hipJitOptionMinCTAPerSM: u32 = 26;
pub const hipJitOptionMaxThreadsPerBlock: u32 = 27;
pub const hipJitOptionOverrideDirectiveValues: u32 = 28;
pub const hipJitOptionNumOptions: u32 = 29;
pub const hipJitOptionIRtoISAOptExt: u32 = 10000;
pub const hipJitOptionIRtoISAOptCountExt: u32 = 10001;
pub const hipJitInputCubin: u32 = 0;
pub const hipJitInputPtx: u32 = 1;
pub const hipJitInputFatBinary: u32 = 2;
pub const hipJitInputObject: u32 = 3;
pub const hipJitInputLibrary: u32 = 4;
pub const hipJitInputNvvm: u32 = 5;
pub const hipJitNumLegacyInputTypes: u32 = 6;
pub const hipJitInputLLVMBitcode: u32 = 100;
pub const hipJitInputLLVMBundledBitcode: u32 = 101;
pub const hipJitInputLLVMArchivesOfBundledBitcode: u32 = 102;
pub const hipJitInputSpirv: u32 = 103;
pub const hipJitNumInputTypes: u32 = 10;
pub const hipJitCacheOptionNone: u32 = 0;
pub const hipJitCacheOptionCG: u32 = 1;
pub const hipJitCacheOptionCA: u32 = 2;
pub const hipJitPreferPTX: u32 = 0;
pub const hipJitPreferBinary: u32 = 1;
pub const hipLibraryHostUniversalFunctionAndDataTable: u32 = 0;
pub const hipLibraryBinaryIsPreserved: u32 = 1;
pub const HIP_SUCCESS: u32 = 0;
pub const HIP_ERROR_INVALID_VALUE: u32 = 1;
pub const HIP_ERROR_NOT_INITIALIZED: u32 = 2;
pub const HIP_ERROR_LAUNCH_OUT_OF_RESOURCES: u32 = 3;
pub const hipMemoryTypeUnregistered: u32 = 0;
pub const hipMemoryTypeHost: u32 = 1;
pub const hipMemoryTypeDevice: u32 = 2;
pub const hipMemoryTypeManaged: u32 = 3;
pub const hipMemoryTypeArray: u32 = 10;
pub const hipMemoryTypeUnified: u32 = 11;
pub const hipSuccess: u32 = 0;
pub const hipErrorInvalidValue: u32 = 1;
pub const hipErrorOutOfMemory: u32 = 2;
pub const hipErrorMemoryAllocation: u32 = 2;
pub const hipErrorNotInitialized: u32 = 3;
pub const hipErrorInitializationError: u32 = 3;
pub const hipErrorDeinitialized: u32 = 4;
pub const hipErrorProfilerDisabled: u32 = 5;
pub const hipErrorProfilerNotInitialized: u32 = 6;
pub const hipErrorProfilerAlreadyStarted: u32 = 7;
pub const hipErrorProfilerAlreadyStopped: u32 = 8;
pub const hipErrorInvalidConfiguration: u32 = 9;
pub const hipErrorInvalidPitchValue: u32 = 12;
pub const hipErrorInvalidSymbol: u32 = 13;
pub const hipErrorInvalidDevicePointer: u32 = 17;
pub const hipErrorInvalidMemcpyDirection: u32 = 21;
pub const hipErrorInsufficientDriver: u32 = 35;
pub const hipErrorMissingConfiguration: u32 = 52;
pub const hipErrorPriorLaunchFailure: u32 = 53;
pub const hipErrorInvalidDeviceFunction: u32 = 98;
pub const hipErrorNoDevice: u32 = 100;
pub const hipErrorInvalidDevice: u32 = 101;
pub const hipErrorInvalidImage: u32 = 200;
pub const hipErrorInvalidContext: u32 = 201;
pub const hipErrorContextAlreadyCurrent: u32 = 202;
pub const hipErrorMapFailed: u32 = 205;
pub const hipErrorMapBufferObjectFailed: u32 = 205;
pub const hipErrorUnmapFailed: u32 = 206;
pub const hipErrorArrayIsMapped: u32 = 207;
pub const hipErrorAlreadyMapped: u32 = 208;
pub const hipErrorNoBinaryForGpu: u32 = 209;
pub const hipErrorAlreadyAcquired: u32 = 210;
pub const hipErrorNotMapped: u32 = 211;
pub const hipErrorNotMappedAsArray: u32 = 212;
pub const hipErrorNotMappedAsPointer: u32 = 213;
pub const hipErrorECCNotCorrectable: u32 = 214;
pub const hipErrorUnsupportedLimit: u32 = 215;
pub const hipErrorContextAlreadyInUse: u32 = 216;
pub const hipErrorPeerAccessUnsupported: u32 = 217;
pub const hipErrorInvalidKernelFile: u32 = 218;
pub const hipErrorInvalidGraphicsContext: u32 = 219;
pub const hipErrorInvalidSource: u32 = 300;
pub const hipErrorFileNotFound: u32 = 301;
pub const hipErrorSharedObjectSymbolNotFound: u32 = 302;
pub const hipErrorSharedObjectInitFailed: u32 = 303;
pub const hipErrorOperatingSystem: u32 = 304;
pub const hipErrorInvalidHandle: u32 = 400;
pub const hipErrorInvalidResourceHandle: u32 = 400;
pub const hipErrorIllegalState: u32 = 401;
pub const hipErrorNotFound: u32 = 500;
pub const hipErrorNotReady: u32 = 600;
pub const hipErrorIllegalAddress: u32 = 700;
pub const hipErrorLaunchOutOfResources: u32 = 701;
pub const hipErrorLaunchTimeOut: u32 = 702;
pub const hipErrorPeerAccessAlreadyEnabled: u32 = 704;
pub const hipErrorPeerAccessNotEnabled: u32 = 705;
pub const hipErrorSetOnActiveProcess: u32 = 708;
pub const hipErrorContextIsDestroyed: u32 = 709;
pub const hipErrorAssert: u32 = 710;
pub const hipErrorHostMemoryAlreadyRegistered: u32 = 712;
pub const hipErrorHostMemoryNotRegistered: u32 = 713;
pub const hipErrorLaunchFailure: u32 = 719;
pub const hipErrorCooperativeLaunchTooLarge: u32 = 720;
pub const hipErrorNotSupported: u32 = 801;
pub const hipErrorStreamCaptureUnsupported: u32 = 900;
pub const hipErrorStreamCaptureInvalidated: u32 = 901;
pub const hipErrorStreamCaptureMerge: u32 = 902;
pub const hipErrorStreamCaptureUnmatched: u32 = 903;
pub const hipErrorStreamCaptureUnjoined: u32 = 904;
pub const hipErrorStreamCaptureIsolation: u32 = 905;
pub const hipErrorStreamCaptureImplicit: u32 = 906;
pub const hipErrorCapturedEvent: u32 = 907;
pub const hipErrorStreamCaptureWrongThread: u32 = 908;
pub const hipErrorGraphExecUpdateFailure: u32 = 910;
pub const hipErrorInvalidChannelDescriptor: u32 = 911;
pub const hipErrorInvalidTexture: u32 = 912;
pub const hipErrorUnknown: u32 = 999;
pub const hipErrorRuntimeMemory: u32 = 1052;
pub const hipErrorRuntimeOther: u32 = 1053;
pub const hipErrorTbd: u32 = 1054;
pub const hipDeviceAttributeCudaCompatibleBegin: u32 = 0;
pub const hipDeviceAttributeEccEnabled: u32 = 0;
pub const hipDeviceAttributeAccessPolicyMaxWindowSize: u32 = 1;
pub const hipDeviceAttributeAsyncEngineCount: u32 = 2;
pub const hipDeviceAttributeCanMapHostMemory: u32 = 3;
pub const hipDeviceAttributeCanUseHostPointerForRegisteredMem: u32 = 4;
pub const hipDeviceAttributeClockRate: u32 = 5;
pub const hipDeviceAttributeComputeMode: u32 = 6;
pub const hipDeviceAttributeComputePreemptionSupported: u32 = 7;
pub const hipDeviceAttributeConcurrentKernels: u32 = 8;
pub const hipDeviceAttributeConcurrentManagedAccess: u32 = 9;
pub const hipDeviceAttributeCooperativeLaunch: u32 = 10;
pub const hipDeviceAttributeCooperativeMultiDeviceLaunch: u32 = 11;
pub const hipDeviceAttributeDeviceOverlap: u32 = 12;
pub const hipDeviceAttributeDirectManagedMemAccessFromHost: u32 = 13;
pub const hipDeviceAttributeGlobalL1CacheSupported: u32 = 14;
pub const hipDeviceAttributeHostNativeAtomicSupported: u32 = 15;
pub const hipDeviceAttributeIntegrated: u32 = 16;
pub const hipDeviceAttributeIsMultiGpuBoard: u32 = 17;
pub const hipDeviceAttributeKernelExecTimeout: u32 = 18;
pub const hipDeviceAttributeL2CacheSize: u32 = 19;
pub const hipDeviceAttributeLocalL1CacheSupported: u32 = 20;
pub const hipDeviceAttributeLuid: u32 = 21;
pub const hipDeviceAttributeLuidDeviceNodeMask: u32 = 22;
pub const hipDeviceAttributeComputeCapabilityMajor: u32 = 23;
pub const hipDeviceAttributeManagedMemory: u32 = 24;
pub const hipDeviceAttributeMaxBlocksPerMultiProcessor: u32 = 25;
pub const hipDeviceAttributeMaxBlockDimX: u32 = 26;
pub const hipDeviceAttributeMaxBlockDimY: u32 = 27;
pub const hipDeviceAttributeMaxBlockDimZ: u32 = 28;
pub const hipDeviceAttributeMaxGridDimX: u32 = 29;
pub const hipDeviceAttributeMaxGridDimY: u32 = 30;
pub const hipDeviceAttributeMaxGridDimZ: u32 = 31;
pub const hipDeviceAttributeMaxSurface1D: u32 = 32;
pub const hipDeviceAttributeMaxSurface1DLayered: u32 = 33;
pub const hipDeviceAttributeMaxSurface2D: u32 = 34;
pub const hipDeviceAttributeMaxSurface2DLayered: u32 = 35;
pub const hipDeviceAttributeMaxSurface3D: u32 = 36;
pub const hipDeviceAttributeMaxSurfaceCubemap: u32 = 37;
pub const hipDeviceAttributeMaxSurfaceCubemapLayered: u32 = 38;
pub const hipDeviceAttributeMaxTexture1DWidth: u32 = 39;
pub const hipDeviceAttributeMaxTexture1DLayered: u32 = 40;
pub const hipDeviceAttributeMaxTexture1DLinear: u32 = 41;
pub const hipDeviceAttributeMaxTexture1DMipmap: u32 = 42;
pub const hipDeviceAttributeMaxTexture2DWidth: u32 = 43;
pub const hipDeviceAttributeMaxTexture2DHeight: u32 = 44;
pub const hipDeviceAttributeMaxTexture2DGather: u32 = 45;
pub const hipDeviceAttributeMaxTexture2DLayered: u32 = 46;
pub const hipDeviceAttributeMaxTexture2DLinear: u32 = 47;
pub const hipDeviceAttributeMaxTexture2DMipmap: u32 = 48;
pub const hipDeviceAttributeMaxTexture3DWidth: u32 = 49;
pub const hipDeviceAttributeMaxTexture3DHeight: u32 = 50;
pub const hipDeviceAttributeMaxTexture3DDepth: u32 = 51;
pub const hipDeviceAttributeMaxTexture3DAlt: u32 = 52;
pub const hipDeviceAttributeMaxTextureCubemap: u32 = 53;
pub const hipDeviceAttributeMaxTextureCubemapLayered: u32 = 54;
pub const hipDeviceAttributeMaxThreadsDim: u32 = 55;
pub const hipDeviceAttributeMaxThreadsPerBlock: u32 = 56;
pub const hipDeviceAttributeMaxThreadsPerMultiProcessor: u32 = 57;
pub const hipDeviceAttributeMaxPitch: u32 = 58;
pub const hipDeviceAttributeMemoryBusWidth: u32 = 59;
pub const hipDeviceAttributeMemoryClockRate: u32 = 60;
pub const hipDeviceAttributeComputeCapabilityMinor: u32 = 61;
pub const hipDeviceAttributeMultiGpuBoardGroupID: u32 = 62;
pub const hipDeviceAttributeMultiprocessorCount: u32 = 63;
pub const hipDeviceAttributeUnused1: u32 = 64;
pub const hipDeviceAttributePageableMemoryAccess: u32 = 65;
pub const hipDeviceAttributePageableMemoryAccessUsesHostPageTables: u32 = 66;
pub const hipDeviceAttributePciBusId: u32 = 67;
pub const hipDeviceAttributePciDeviceId: u32 = 68;
pub const hipDeviceAttributePciDomainId: u32 = 69;
pub const hipDeviceAttributePciDomainID: u32 = 69;
pub const hipDeviceAttributePersistingL2CacheMaxSize: u32 = 70;
pub const hipDeviceAttributeMaxRegistersPerBlock: u32 = 71;
pub const hipDeviceAttributeMaxRegistersPerMultiprocessor: u32 = 72;
pub const hipDeviceAttributeReservedSharedMemPerBlock: u32 = 73;
pub const hipDeviceAttributeMaxSharedMemoryPerBlock: u32 = 74;
pub const hipDeviceAttributeSharedMemPerBlockOptin: u32 = 75;
pub const hipDeviceAttributeSharedMemPerMultiprocessor: u32 = 76;
pub const hipDeviceAttributeSingleToDoublePrecisionPerfRatio: u32 = 77;
pub const hipDeviceAttributeStreamPrioritiesSupported: u32 = 78;
pub const hipDeviceAttributeSurfaceAlignment: u32 = 79;
pub const hipDeviceAttributeTccDriver: u32 = 80;
pub const hipDeviceAttributeTextureAlignment: u32 = 81;
pub const hipDeviceAttributeTexturePitchAlignment: u32 = 82;
pub const hipDeviceAttributeTotalConstantMemory: u32 = 83;
pub const hipDeviceAttributeTotalGlobalMem: u32 = 84;
pub const hipDeviceAttributeUnifiedAddressing: u32 = 85;
pub const hipDeviceAttributeUnused2: u32 = 86;
pub const hipDeviceAttributeWarpSize: u32 = 87;
pub const hipDeviceAttributeMemoryPoolsSupported: u32 = 88;
pub const hipDeviceAttributeVirtualMemoryManagementSupported: u32 = 89;
pub const hipDeviceAttributeHostRegisterSupported: u32 = 90;
pub const hipDeviceAttributeMemoryPoolSupportedHandleTypes: u32 = 91;
pub const hipDeviceAttributeHostNumaId: u32 = 92;
pub const hipDeviceAttributeCudaCompatibleEnd: u32 = 9999;
pub const hipDeviceAttributeAmdSpecificBegin: u32 = 10000;
pub const hipDeviceAttributeClockInstructionRate: u32 = 10000;
pub const hipDeviceAttributeUnused3: u32 = 10001;
pub const hipDeviceAttributeMaxSharedMemoryPerMultiprocessor: u32 = 10002;
pub const hipDeviceAttributeUnused4: u32 = 10003;
pub const hipDeviceAttributeUnused5: u32 = 10004;
pub const hipDeviceAttributeHdpMemFlushCntl: u32 = 10005;
pub const hipDeviceAttributeHdpRegFlushCntl: u32 = 10006;
pub const hipDeviceAttributeCooperativeMultiDeviceUnmatchedFunc: u32 = 10007;
pub const hipDeviceAttributeCooperativeMultiDeviceUnmatchedGridDim: u32 = 10008;
pub const hipDeviceAttributeCooperativeMultiDeviceUnmatchedBlockDim: u32 = 10009;
pub const hipDeviceAttributeCooperativeMultiDeviceUnmatchedSharedMem: u32 = 10010;
pub const hipDeviceAttributeIsLargeBar: u32 = 10011;
pub const hipDeviceAttributeAsicRevision: u32 = 10012;
pub const hipDeviceAttributeCanUseStreamWaitValue: u32 = 10013;
pub const hipDeviceAttributeImageSupport: u32 = 10014;
pub const hipDeviceAttributePhysicalMultiProcessorCount: u32 = 10015;
pub const hipDeviceAttributeFineGrainSupport: u32 = 10016;
pub const hipDeviceAttributeWallClockRate: u32 = 10017;
pub const hipDeviceAttributeNumberOfXccs: u32 = 10018;
pub const hipDeviceAttributeMaxAvailableVgprsPerThread: u32 = 10019;
pub const hipDeviceAttributePciChipId: u32 = 10020;
pub const hipDeviceAttributeAmdSpecificEnd: u32 = 19999;
pub const hipDeviceAttributeVendorSpecificBegin: u32 = 20000;
pub const HIP_GET_PROC_ADDRESS_SUCCESS: u32 = 0;
pub const HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND: u32 = 1;
pub const HIP_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT: u32 = 2;
pub const hipComputeModeDefault: u32 = 0;
pub const hipComputeModeExclusive: u32 = 1;
pub const hipComputeModeProhibited: u32 = 2;
pub const hipComputeModeExclusiveProcess: u32 = 3;
pub const hipFlushGPUDirectRDMAWritesOptionHost: u32 = 1;
pub const hipFlushGPUDirectRDMAWritesOptionMemOps: u32 = 2;
pub const hipGPUDirectRDMAWritesOrderingNone: u32 = 0;
pub const hipGPUDirectRDMAWritesOrderingOwner: u32 = 100;
pub const hipGPUDirectRDMAWritesOrderingAllDevices: u32 = 200;
pub const hipChannelFormatKindSigned: u32 = 0;
pub const hipChannelFormatKindUnsigned: u32 = 1;
pub const hipChannelFormatKindFloat: u32 = 2;
pub const hipChannelFormatKindNone: u32 = 3;
pub const HIP_AD_FORMAT_UNSIGNED_INT8: u32 = 1;
pub const HIP_AD_FORMAT_UNSIGNED_INT16: u32 = 2;
pub const HIP_AD_FORMAT_UNSIGNED_INT32: u32 = 3;
pub const HIP_AD_FORMAT_SIGNED_INT8: u32 = 8;
pub const HIP_AD_FORMAT_SIGNED_INT16: u32 = 9;
pub const HIP_AD_FORMAT_SIGNED_INT32: u32 = 10;
pub const HIP_AD_FORMAT_HALF: u32 = 16;
pub const HIP_AD_FORMAT_FLOAT: u32 = 32;
pub const hipResourceTypeArray: u32 = 0;
pub const hipResourceTypeMipmappedArray: u32 = 1;
pub const hipResourceTypeLinear: u32 = 2;
pub const hipResourceTypePitch2D: u32 = 3;
pub const HIP_RESOURCE_TYPE_ARRAY: u32 = 0;
pub const HIP_RESOURCE_TYPE_MIPMAPPED_ARRAY: u32 = 1;
pub const HIP_RESOURCE_TYPE_LINEAR: u32 = 2;
pub const HIP_RESOURCE_TYPE_PITCH2D: u32 = 3;
pub const HIP_TR_ADDRESS_MODE_WRAP: u32 = 0;
pub const HIP_TR_ADDRESS_MODE_CLAMP: u32 = 1;
pub const HIP_TR_ADDRESS_MODE_MIRROR: u32 = 2;
pub const HIP_TR_ADDRESS_MODE_BORDER: u32 = 3;
pub const HIP_TR_FILTER_MODE_POINT: u32 = 0;
pub const HIP_TR_FILTER_MODE_LINEAR: u32 = 1;
pub const hipResViewFormatNone: u32 = 0;
pub const hipResViewFormatUnsignedChar1: u32 = 1;
pub const hipResViewFormatUnsignedChar2: u32 = 2;
pub const hipResViewFormatUnsignedChar4: u32 = 3;
pub const hipResViewFormatSignedChar1: u32 = 4;
pub const hipResViewFormatSignedChar2: u32 = 5;
pub const hipResViewFormatSignedChar4: u32 = 6;
pub const hipResViewFormatUnsignedShort1: u32 = 7;
pub const hipResViewFormatUnsignedShort2: u32 = 8;
pub const hipResViewFormatUnsignedShort4: u32 = 9;
pub const hipResViewFormatSignedShort1: u32 = 10;
pub const hipResViewFormatSignedShort2: u32 = 11;
pub const hipResViewFormatSignedShort4: u32 = 12;
pub const hipResViewFormatUnsignedInt1: u32 = 13;
pub const hipResViewFormatUnsignedInt2: u32 = 14;
pub const hipResViewFormatUnsignedInt4: u32 = 15;
pub const hipResViewFormatSignedInt1: u32 = 16;
pub const hipResViewFormatSignedInt2: u32 = 17;
pub const hipResViewFormatSignedInt4: u32 = 18;
pub const hipResViewFormatHalf1: u32 = 19;
pub const hipResViewFormatHalf2: u32 = 20;
pub const hipResViewFormatHalf4: u32 = 21;
pub const hipResViewFormatFloat1: u32 = 22;
pub const hipResViewFormatFloat2: u32 = 23;
pub const hipResViewFormatFloat4: u32 = 24;
pub const hipResViewFormatUnsignedBlockCompressed1: u32 = 25;
pub const hipResViewFormatUnsignedBlockCompressed2: u32 = 26;
pub const hipResViewFormatUnsignedBlockCompressed3: u32 = 27;
pub const hipResViewFormatUnsignedBlockCompressed4: u32 = 28;
pub const hipResViewFormatSignedBlockCompressed4: u32 = 29;
pub const hipResViewFormatUnsignedBlockCompressed5: u32 = 30;
pub const hipResViewFormatSignedBlockCompressed5: u32 = 31;
pub const hipResViewFormatUnsignedBlockCompressed6H: u32 = 32;
pub const hipResViewFormatSignedBlockCompressed6H: u32 = 33;
pub const hipResViewFormatUnsignedBlockCompressed7: u32 = 34;
pub const HIP_RES_VIEW_FORMAT_NONE: u32 = 0;
pub const HIP_RES_VIEW_FORMAT_UINT_1X8: u32 = 1;
pub const HIP_RES_VIEW_FORMAT_UINT_2X8: u32 = 2;
pub const HIP_RES_VIEW_FORMAT_UINT_4X8: u32 = 3;
pub const HIP_RES_VIEW_FORMAT_SINT_1X8: u32 = 4;
pub const HIP_RES_VIEW_FORMAT_SINT_2X8: u32 = 5;
pub const HIP_RES_VIEW_FORMAT_SINT_4X8: u32 = 6;
pub const HIP_RES_VIEW_FORMAT_UINT_1X16: u32 = 7;
pub const HIP_RES_VIEW_FORMAT_UINT_2X16: u32 = 8;
pub const HIP_RES_VIEW_FORMAT_UINT_4X16: u32 = 9;
pub const HIP_RES_VIEW_FORMAT_SINT_1X16: u32 = 10;
pub const HIP_RES_VIEW_FORMAT_SINT_2X16: u32 = 11;
pub const HIP_RES_VIEW_FORMAT_SINT_4X16: u32 = 12;
pub const HIP_RES_VIEW_FORMAT_UINT_1X32: u32 = 13;
pub const HIP_RES_VIEW_FORMAT_UINT_2X32: u32 = 14;
pub const HIP_RES_VIEW_FORMAT_UINT_4X32: u32 = 15;
pub const HIP_RES_VIEW_FORMAT_SINT_1X32: u32 = 16;
pub const HIP_RES_VIEW_FORMAT_SINT_2X32: u32 = 17;
pub const HIP_RES_VIEW_FORMAT_SINT_4X32: u32 = 18;
pub const HIP_RES_VIEW_FORMAT_FLOAT_1X16: u32 = 19;
pub const HIP_RES_VIEW_FORMAT_FLOAT_2X16: u32 = 20;
pub const HIP_RES_VIEW_FORMAT_FLOAT_4X16: u32 = 21;
pub const HIP_RES_VIEW_FORMAT_FLOAT_1X32: u32 = 22;
pub const HIP_RES_VIEW_FORMAT_FLOAT_2X32: u32 = 23;
pub const HIP_RES_VIEW_FORMAT_FLOAT_4X32: u32 = 24;
pub const HIP_RES_VIEW_FORMAT_UNSIGNED_BC1: u32 = 25;
pub const HIP_RES_VIEW_FORMAT_UNSIGNED_BC2: u32 = 26;
pub const HIP_RES_VIEW_FORMAT_UNSIGNED_BC3: u32 = 27;
pub const HIP_RES_VIEW_FORMAT_UNSIGNED_BC4: u32 = 28;
pub const HIP_RES_VIEW_FORMAT_SIGNED_BC4: u32 = 29;
pub const HIP_RES_VIEW_FORMAT_UNSIGNED_BC5: u32 = 30;
pub const HIP_RES_VIEW_FORMAT_SIGNED_BC5: u32 = 31;
pub const HIP_RES_VIEW_FORMAT_UNSIGNED_BC6H: u32 = 32;
pub const HIP_RES_VIEW_FORMAT_SIGNED_BC6H: u32 = 33;
pub const HIP_RES_VIEW_FORMAT_UNSIGNED_BC7: u32 = 34;
pub const hipMemcpyHostToHost: u32 = 0;
pub const hipMemcpyHostToDevice: u32 = 1;
pub const hipMemcpyDeviceToHost: u32 = 2;
pub const hipMemcpyDeviceToDevice: u32 = 3;
pub const hipMemcpyDefault: u32 = 4;
pub const hipMemcpyDeviceToDeviceNoCU: u32 = 1024;
pub const hipMemLocationTypeInvalid: u32 = 0;
pub const hipMemLocationTypeNone: u32 = 0;
pub const hipMemLocationTypeDevice: u32 = 1;
pub const hipMemLocationTypeHost: u32 = 2;
pub const hipMemLocationTypeHostNuma: u32 = 3;
pub const hipMemLocationTypeHostNumaCurrent: u32 = 4;
pub const hipMemcpyFlagDefault: u32 = 0;
pub const hipMemcpyFlagPreferOverlapWithCompute: u32 = 1;
pub const hipMemcpySrcAccessOrderInvalid: u32 = 0;
pub const hipMemcpySrcAccessOrderStream: u32 = 1;
pub const hipMemcpySrcAccessOrderDuringApiCall: u32 = 2;
pub const hipMemcpySrcAccessOrderAny: u32 = 3;
pub const hipMemcpySrcAccessOrderMax: u32 = 0x7fffffff;
pub const hipMemcpyOperandTypePointer: u32 = 1;
pub const hipMemcpyOperandTypeArray: u32 = 2;
pub const hipMemcpyOperandTypeMax: u32 = 0x7fffffff;
pub const HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: u32 = 0;
pub const HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: u32 = 1;
pub const HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: u32 = 2;
pub const HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: u32 = 3;
pub const HIP_FUNC_ATTRIBUTE_NUM_REGS: u32 = 4;
pub const HIP_FUNC_ATTRIBUTE_PTX_VERSION: u32 = 5;
pub const HIP_FUNC_ATTRIBUTE_BINARY_VERSION: u32 = 6;
pub const HIP_FUNC_ATTRIBUTE_CACHE_MODE_CA: u32 = 7;
pub const HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;
pub const HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: u32 = 9;
pub const HIP_FUNC_ATTRIBUTE_MAX: u32 = 10;
pub const HIP_POINTER_ATTRIBUTE_CONTEXT: u32 = 1;
pub const HIP_POINTER_ATTRIBUTE_MEMORY_TYPE: u32 = 2;
pub const HIP_POINTER_ATTRIBUTE_DEVICE_POINTER: u32 = 3;
pub const HIP_POINTER_ATTRIBUTE_HOST_POINTER: u32 = 4;
pub const HIP_POINTER_ATTRIBUTE_P2P_TOKENS: u32 = 5;
pub const HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS: u32 = 6;
pub const HIP_POINTER_ATTRIBUTE_BUFFER_ID: u32 = 7;
pub const HIP_POINTER_ATTRIBUTE_IS_MANAGED: u32 = 8;
pub const HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL: u32 = 9;
pub const HIP_POINTER_ATTRIBUTE_IS_LEGACY_HIP_IPC_CAPABLE: u32 = 10;
pub const HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR: u32 = 11;
pub const HIP_POINTER_ATTRIBUTE_RANGE_SIZE: u32 = 12;
pub const HIP_POINTER_ATTRIBUTE_MAPPED: u32 = 13;
pub const HIP_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES: u32 = 14;
pub const HIP_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE: u32 = 15;
pub const HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS: u32 = 16;
pub const HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: u32 = 17;
pub const hipAddressModeWrap: u32 = 0;
pub const hipAddressModeClamp: u32 = 1;
pub const hipAddressModeMirror: u32 = 2;
pub const hipAddressModeBorder: u32 = 3;
pub const hipFilterModePoint: u32 = 0;
pub const hipFilterModeLinear: u32 = 1;
pub const hipReadModeElementType: u32 = 0;
pub const hipReadModeNormalizedFloat: u32 = 1;
pub const hipBoundaryModeZero: u32 = 0;
pub const hipBoundaryModeTrap: u32 = 1;
pub const hipBoundaryModeClamp: u32 = 2;
pub const hipDevP2PAttrPerformanceRank: u32 = 0;
pub const hipDevP2PAttrAccessSupported: u32 = 1;
pub const hipDevP2PAttrNativeAtomicSupported: u32 = 2;
pub const hipDevP2PAttrHipArrayAccessSupported: u32 = 3;
pub const hipDriverEntryPointSuccess: u32 = 0;
pub const hipDriverEntryPointSymbolNotFound: u32 = 1;
pub const hipDriverEntryPointVersionNotSufficent: u32 = 2;
pub const hipLimitStackSize: u32 = 0;
pub const hipLimitPrintfFifoSize: u32 = 1;
pub const hipLimitMallocHeapSize: u32 = 2;
pub const hipExtLimitScratchMin: u32 = 4096;
pub const hipExtLimitScratchMax: u32 = 4097;
pub const hipExtLimitScratchCurrent: u32 = 4098;
pub const hipLimitRange: u32 = 4099;
pub const hipStreamMemOpWaitValue32: u32 = 1;
pub const hipStreamMemOpWriteValue32: u32 = 2;
pub const hipStreamMemOpWaitValue64: u32 = 4;
pub const hipStreamMemOpWriteValue64: u32 = 5;
pub const hipStreamMemOpBarrier: u32 = 6;
pub const hipStreamMemOpFlushRemoteWrites: u32 = 3;
pub const hipMemAdviseSetReadMostly: u32 = 1;
pub const hipMemAdviseUnsetReadMostly: u32 = 2;
pub const hipMemAdviseSetPreferredLocation: u32 = 3;
pub const hipMemAdviseUnsetPreferredLocation: u32 = 4;
pub const hipMemAdviseSetAccessedBy: u32 = 5;
pub const hipMemAdviseUnsetAccessedBy: u32 = 6;
pub const hipMemAdviseSetCoarseGrain: u32 = 100;
pub const hipMemAdviseUnsetCoarseGrain: u32 = 101;
pub const hipMemRangeCoherencyModeFineGrain: u32 = 0;
pub const hipMemRangeCoherencyModeCoarseGrain: u32 = 1;
pub const hipMemRangeCoherencyModeIndeterminate: u32 = 2;
pub const hipMemRangeAttributeReadMostly: u32 = 1;
pub const hipMemRangeAttributePreferredLocation: u32 = 2;
pub const hipMemRangeAttributeAccessedBy: u32 = 3;
pub const hipMemRangeAttributeLastPrefetchLocation: u32 = 4;
pub const hipMemRangeAttributeCoherencyMode: u32 = 100;
pub const hipMemPoolReuseFollowEventDependencies: u32 = 1;
pub const hipMemPoolReuseAllowOpportunistic: u32 = 2;
pub const hipMemPoolReuseAllowInternalDependencies: u32 = 3;
pub const hipMemPoolAttrReleaseThreshold: u32 = 4;
pub const hipMemPoolAttrReservedMemCurrent: u32 = 5;
pub const hipMemPoolAttrReservedMemHigh: u32 = 6;
pub const hipMemPoolAttrUsedMemCurrent: u32 = 7;
pub const hipMemPoolAttrUsedMemHigh: u32 = 8;
pub const hipMemAccessFlagsProtNone: u32 = 0;
pub const hipMemAccessFlagsProtRead: u32 = 1;
pub const hipMemAccessFlagsProtReadWrite: u32 = 3;
pub const hipMemAllocationTypeInvalid: u32 = 0;
pub const hipMemAllocationTypePinned: u32 = 1;
pub const hipMemAllocationTypeUncached: u32 = 0x40000000;
pub const hipMemAllocationTypeMax: u32 = 0x7fffffff;
pub const hipMemHandleTypeNone: u32 = 0;
pub const hipMemHandleTypePosixFileDescriptor: u32 = 1;
pub const hipMemHandleTypeWin32: u32 = 2;
pub const hipMemHandleTypeWin32Kmt: u32 = 4;
pub const hipFuncAttributeMaxDynamicSharedMemorySize: u32 = 8;
pub const hipFuncAttributePreferredSharedMemoryCarveout: u32 = 9;
pub const hipFuncAttributeMax: u32 = 10;
pub const hipFuncCachePreferNone: u32 = 0;
pub const hipFuncCachePreferShared: u32 = 1;
pub const hipFuncCachePreferL1: u32 = 2;
pub const hipFuncCachePreferEqual: u32 = 3;
pub const hipSharedMemBankSizeDefault: u32 = 0;
pub const hipSharedMemBankSizeFourByte: u32 = 1;
pub const hipSharedMemBankSizeEightByte: u32 = 2;
pub const hipExternalMemoryHandleTypeOpaqueFd: u32 = 1;
pub const hipExternalMemoryHandleTypeOpaqueWin32: u32 = 2;
pub const hipExternalMemoryHandleTypeOpaqueWin32Kmt: u32 = 3;
pub const hipExternalMemoryHandleTypeD3D12Heap: u32 = 4;
pub const hipExternalMemoryHandleTypeD3D12Resource: u32 = 5;
pub const hipExternalMemoryHandleTypeD3D11Resource: u32 = 6;
pub const hipExternalMemoryHandleTypeD3D11ResourceKmt: u32 = 7;
pub const hipExternalMemoryHandleTypeNvSciBuf: u32 = 8;
pub const hipExternalSemaphoreHandleTypeOpaqueFd: u32 = 1;
pub const hipExternalSemaphoreHandleTypeOpaqueWin32: u32 = 2;
pub const hipExternalSemaphoreHandleTypeOpaqueWin32Kmt: u32 = 3;
pub const hipExternalSemaphoreHandleTypeD3D12Fence: u32 = 4;
pub const hipExternalSemaphoreHandleTypeD3D11Fence: u32 = 5;
pub const hipExternalSemaphoreHandleTypeNvSciSync: u32 = 6;
pub const hipExternalSemaphoreHandleTypeKeyedMutex: u32 = 7;
pub const hipExternalSemaphoreHandleTypeKeyedMutexKmt: u32 = 8;
pub const hipExternalSemaphoreHandleTypeTimelineSemaphoreFd: u32 = 9;
pub const hipExternalSemaphoreHandleTypeTimelineSemaphoreWin32: u32 = 10;
pub const hipGraphicsRegisterFlagsNone: u32 = 0;
pub const hipGraphicsRegisterFlagsReadOnly: u32 = 1;
pub const hipGraphicsRegisterFlagsWriteDiscard: u32 = 2;
pub const hipGraphicsRegisterFlagsSurfaceLoadStore: u32 = 4;
pub const hipGraphicsRegisterFlagsTextureGather: u32 = 8;
pub const hipGraphNodeTypeKernel: u32 = 0;
pub const hipGraphNodeTypeMemcpy: u32 = 1;
pub const hipGraphNodeTypeMemset: u32 = 2;
pub const hipGraphNodeTypeHost: u32 = 3;
pub const hipGraphNodeTypeGraph: u32 = 4;
pub const hipGraphNodeTypeEmpty: u32 = 5;
pub const hipGraphNodeTypeWaitEvent: u32 = 6;
pub const hipGraphNodeTypeEventRecord: u32 = 7;
pub const hipGraphNodeTypeExtSemaphoreSignal: u32 = 8;
pub const hipGraphNodeTypeExtSemaphoreWait: u32 = 9;
pub const hipGraphNodeTypeMemAlloc: u32 = 10;
pub const hipGraphNodeTypeMemFree: u32 = 11;
pub const hipGraphNodeTypeMemcpyFromSymbol: u32 = 12;
pub const hipGraphNodeTypeMemcpyToSymbol: u32 = 13;
pub const hipGraphNodeTypeBatchMemOp: u32 = 14;
pub const hipGraphNodeTypeCount: u32 = 15;
pub const hipAccessPropertyNormal: u32 = 0;
pub const hipAccessPropertyStreaming: u32 = 1;
pub const hipAccessPropertyPersisting: u32 = 2;
pub const hipLaunchMemSyncDomainDefault: u32 = 0;
pub const hipLaunchMemSyncDomainRemote: u32 = 1;
pub const hipSyncPolicyAuto: u32 = 1;
pub const hipSyncPolicySpin: u32 = 2;
pub const hipSyncPolicyYield: u32 = 3;
pub const hipSyncPolicyBlockingSync: u32 = 4;
pub const hipLaunchAttributeAccessPolicyWindow: u32 = 1;
pub const hipLaunchAttributeCooperative: u32 = 2;
pub const hipLaunchAttributeSynchronizationPolicy: u32 = 3;
pub const hipLaunchAttributePriority: u32 = 8;
pub const hipLaunchAttributeMemSyncDomainMap: u32 = 9;
pub const hipLaunchAttributeMemSyncDomain: u32 = 10;
pub const hipLaunchAttributeMax: u32 = 11;
pub const hipGraphExecUpdateSuccess: u32 = 0;
pub const hipGraphExecUpdateError: u32 = 1;
pub const hipGraphExecUpdateErrorTopologyChanged: u32 = 2;
pub const hipGraphExecUpdateErrorNodeTypeChanged: u32 = 3;
pub const hipGraphExecUpdateErrorFunctionChanged: u32 = 4;
pub const hipGraphExecUpdateErrorParametersChanged: u32 = 5;
pub const hipGraphExecUpdateErrorNotSupported: u32 = 6;
pub const hipGraphExecUpdateErrorUnsupportedFunctionChange: u32 = 7;
pub const hipStreamCaptureModeGlobal: u32 = 0;
pub const hipStreamCaptureModeThreadLocal: u32 = 1;
pub const hipStreamCaptureModeRelaxed: u32 = 2;
pub const hipStreamCaptureStatusNone: u32 = 0;
pub const hipStreamCaptureStatusActive: u32 = 1;
pub const hipStreamCaptureStatusInvalidated: u32 = 2;
pub const hipStreamAddCaptureDependencies: u32 = 0;
pub const hipStreamSetCaptureDependencies: u32 = 1;
pub const hipGraphMemAttrUsedMemCurrent: u32 = 0;
pub const hipGraphMemAttrUsedMemHigh: u32 = 1;
pub const hipGraphMemAttrReservedMemCurrent: u32 = 2;
pub const hipGraphMemAttrReservedMemHigh: u32 = 3;
pub const hipUserObjectNoDestructorSync: u32 = 1;
pub const hipGraphUserObjectMove: u32 = 1;
pub const hipGraphInstantiateFlagAutoFreeOnLaunch: u32 = 1;
pub const hipGraphInstantiateFlagUpload: u32 = 2;
pub const hipGraphInstantiateFlagDeviceLaunch: u32 = 4;
pub const hipGraphInstantiateFlagUseNodePriority: u32 = 8;
pub const hipGraphDebugDotFlagsVerbose: u32 = 1;
pub const hipGraphDebugDotFlagsKernelNodeParams: u32 = 4;
pub const hipGraphDebugDotFlagsMemcpyNodeParams: u32 = 8;
pub const hipGraphDebugDotFlagsMemsetNodeParams: u32 = 16;
pub const hipGraphDebugDotFlagsHostNodeParams: u32 = 32;
pub const hipGraphDebugDotFlagsEventNodeParams: u32 = 64;
pub const hipGraphDebugDotFlagsExtSemasSignalNodeParams: u32 = 128;
pub const hipGraphDebugDotFlagsExtSemasWaitNodeParams: u32 = 256;
pub const hipGraphDebugDotFlagsKernelNodeAttributes: u32 = 512;
pub const hipGraphDebugDotFlagsHandles: u32 = 1024;
pub const hipGraphInstantiateSuccess: u32 = 0;
pub const hipGraphInstantiateError: u32 = 1;
pub const hipGraphInstantiateInvalidStructure: u32 = 2;
pub const hipGraphInstantiateNodeOperationNotSupported: u32 = 3;
pub const hipGraphInstantiateMultipleDevicesNotSupported: u32 = 4;
pub const hipMemAllocationGranularityMinimum: u32 = 0;
pub const hipMemAllocationGranularityRecommended: u32 = 1;
pub const hipMemHandleTypeGeneric: u32 = 0;
pub const hipMemOperationTypeMap: u32 = 1;
pub const hipMemOperationTypeUnmap: u32 = 2;
pub const hipArraySparseSubresourceTypeSparseLevel: u32 = 0;
pub const hipArraySparseSubresourceTypeMiptail: u32 = 1;
pub const hipGraphDependencyTypeDefault: u32 = 0;
pub const hipGraphDependencyTypeProgrammatic: u32 = 1;
pub const hipMemRangeHandleTypeDmaBufFd: u32 = 1;
pub const hipMemRangeHandleTypeMax: u32 = 0x7fffffff;
pub const hipMemRangeFlagDmaBufMappingTypePcie: u32 = 1;
pub const hipMemRangeFlagsMax: u32 = 0x7fffffff;
pub const hipMemoryTypeHost5: u32 = 0;
pub const hipMemoryTypeDevice5: u32 = 1;
pub const hipMemoryTypeArray5: u32 = 2;
pub const hipMemoryTypeUnified5: u32 = 3;
pub const hipMemoryTypeManaged5: u32 = 4;
pub const hipErrorInvalidResourceType: u32 = 914;
pub const hipErrorInvalidResourceConfiguration: u32 = 915;
pub const hipErrorStreamDetached: u32 = 916;
pub const hipErrorInvalidClusterSize: u32 = 1054;
pub const hipMemAllocationTypeManaged: u32 = 2;
pub const hipInitDeviceFlagsAreValid: u32 = 1;
pub const hipLaunchAttributeClusterDimension: u32 = 4;
pub const hipFuncAttributeClusterDimMustBeSet: u32 = 10;
pub const hipFuncAttributeClusterSchedulingPolicyPreference: u32 = 15;
pub const hipMemcpyFlagExtOpSwap: u32 = 512;
pub const hipMemcpyFlagExtOpIndirectSrc: u32 = 1024;
pub const hipMemcpyFlagExtOpIndirectDst: u32 = 2048;
pub const hipDevResourceTypeInvalid: u32 = 0;
pub const hipDevResourceTypeSm: u32 = 1;
pub const hipDevSmResourceGroupBackfill: u32 = 1;
pub const hipDevSmResourceSplitIgnoreSmCoscheduling: u32 = 1;
pub const HIP_TRSA_OVERRIDE_FORMAT: u32 = 1;
pub const HIP_TRSF_NORMALIZED_COORDINATES: u32 = 2;
pub const HIP_TRSF_READ_AS_INTEGER: u32 = 1;
pub const HIP_TRSF_SRGB: u32 = 16;
pub const hipArrayCubemap: u32 = 4;
pub const hipArrayDefault: u32 = 0;
pub const hipArrayLayered: u32 = 1;
pub const hipArraySurfaceLoadStore: u32 = 2;
pub const hipArrayTextureGather: u32 = 8;
pub const hipCooperativeLaunchMultiDeviceNoPostSync: u32 = 2;
pub const hipCooperativeLaunchMultiDeviceNoPreSync: u32 = 1;
pub const hipCpuDeviceId: i32 = -1;
pub const hipDeviceLmemResizeToMax: u32 = 16;
pub const hipDeviceMallocContiguous: u32 = 4;
pub const hipDeviceMallocDefault: u32 = 0;
pub const hipDeviceMallocFinegrained: u32 = 1;
pub const hipDeviceMallocUncached: u32 = 3;
pub const hipDeviceMapHost: u32 = 8;
pub const hipDeviceScheduleAuto: u32 = 0;
pub const hipDeviceScheduleBlockingSync: u32 = 4;
pub const hipDeviceScheduleMask: u32 = 7;
pub const hipDeviceScheduleSpin: u32 = 1;
pub const hipDeviceScheduleYield: u32 = 2;
pub const hipEnableDefault: u32 = 0;
pub const hipEnableLegacyStream: u32 = 1;
pub const hipEnablePerThreadDefaultStream: u32 = 2;
pub const hipEventBlockingSync: u32 = 1;
pub const hipEventDefault: u32 = 0;
pub const hipEventDisableSystemFence: u32 = 0x20000000;
pub const hipEventDisableTiming: u32 = 2;
pub const hipEventInterprocess: u32 = 4;
pub const hipEventRecordDefault: u32 = 0;
pub const hipEventRecordExternal: u32 = 1;
pub const hipEventReleaseToDevice: u32 = 0x40000000;
pub const hipEventReleaseToSystem: u32 = 0x80000000;
pub const hipEventWaitDefault: u32 = 0;
pub const hipEventWaitExternal: u32 = 1;
pub const hipExtAnyOrderLaunch: u32 = 1;
pub const hipExtHostRegisterCoarseGrained: u32 = 8;
pub const hipExtHostRegisterUncached: u32 = 0x80000000;
pub const hipExternalMemoryDedicated: u32 = 1;
pub const hipGraphKernelNodePortDefault: u32 = 0;
pub const hipGraphKernelNodePortLaunchCompletion: u32 = 2;
pub const hipGraphKernelNodePortProgrammatic: u32 = 1;
pub const hipHostAllocDefault: u32 = 0;
pub const hipHostAllocMapped: u32 = 2;
pub const hipHostAllocPortable: u32 = 1;
pub const hipHostAllocWriteCombined: u32 = 4;
pub const hipHostMallocCoherent: u32 = 0x40000000;
pub const hipHostMallocDefault: u32 = 0;
pub const hipHostMallocMapped: u32 = 2;
pub const hipHostMallocNonCoherent: u32 = 0x80000000;
pub const hipHostMallocNumaUser: u32 = 0x20000000;
pub const hipHostMallocPortable: u32 = 1;
pub const hipHostMallocUncached: u32 = 0x10000000;
pub const hipHostMallocWriteCombined: u32 = 4;
pub const hipHostRegisterDefault: u32 = 0;
pub const hipHostRegisterIoMemory: u32 = 4;
pub const hipHostRegisterMapped: u32 = 2;
pub const hipHostRegisterPortable: u32 = 1;
pub const hipHostRegisterReadOnly: u32 = 8;
pub const hipInvalidDeviceId: i32 = -2;
pub const hipIpcMemLazyEnablePeerAccess: u32 = 1;
pub const hipMallocSignalMemory: u32 = 2;
pub const hipMemAttachGlobal: u32 = 1;
pub const hipMemAttachHost: u32 = 2;
pub const hipMemAttachSingle: u32 = 4;
pub const hipOccupancyDefault: u32 = 0;
pub const hipOccupancyDisableCachingOverride: u32 = 1;
pub const hipStreamDefault: u32 = 0;
pub const hipStreamNonBlocking: u32 = 1;
pub const hipStreamWaitValueAnd: u32 = 2;
pub const hipStreamWaitValueEq: u32 = 1;
pub const hipStreamWaitValueGte: u32 = 0;
pub const hipStreamWaitValueNor: u32 = 3;
pub const hipTextureType1D: u32 = 1;
pub const hipTextureType2D: u32 = 2;
pub const hipTextureType3D: u32 = 3;

crate::structs! {
    HIP_ARRAY3D_DESCRIPTOR {
        Width: u64,
        Height: u64,
        Depth: u64,
        Format: u32,
        NumChannels: u32,
        Flags: u32,
        padding36: [u8; 4],
    }
    HIP_ARRAY_DESCRIPTOR {
        Width: u64,
        Height: u64,
        Format: u32,
        NumChannels: u32,
    }
    HIP_LAUNCH_CONFIG {
        gridDimX: u32,
        gridDimY: u32,
        gridDimZ: u32,
        blockDimX: u32,
        blockDimY: u32,
        blockDimZ: u32,
        sharedMemBytes: u32,
        padding28: [u8; 4],
        hStream: u64,
        attrs: u64,
        numAttrs: u32,
        padding52: [u8; 4],
    }
    HIP_MEMCPY3D {
        srcXInBytes: u64,
        srcY: u64,
        srcZ: u64,
        srcLOD: u64,
        srcMemoryType: u32,
        padding36: [u8; 4],
        srcHost: u64,
        srcDevice: u64,
        srcArray: u64,
        srcPitch: u64,
        srcHeight: u64,
        dstXInBytes: u64,
        dstY: u64,
        dstZ: u64,
        dstLOD: u64,
        dstMemoryType: u32,
        padding116: [u8; 4],
        dstHost: u64,
        dstDevice: u64,
        dstArray: u64,
        dstPitch: u64,
        dstHeight: u64,
        WidthInBytes: u64,
        Height: u64,
        Depth: u64,
    }
    HIP_MEMCPY3D5 {
        srcXInBytes: u32,
        srcY: u32,
        srcZ: u32,
        srcLOD: u32,
        srcMemoryType: u32,
        padding20: [u8; 4],
        srcHost: u64,
        srcDevice: u64,
        srcArray: u64,
        srcPitch: u32,
        srcHeight: u32,
        dstXInBytes: u32,
        dstY: u32,
        dstZ: u32,
        dstLOD: u32,
        dstMemoryType: u32,
        padding76: [u8; 4],
        dstHost: u64,
        dstDevice: u64,
        dstArray: u64,
        dstPitch: u32,
        dstHeight: u32,
        WidthInBytes: u32,
        Height: u32,
        Depth: u32,
        padding124: [u8; 4],
    }
    HIP_MEMSET_NODE_PARAMS6 {
        dst: u64,
        pitch: u64,
        value: u32,
        elementSize: u32,
        width: u64,
        height: u64,
    }
    HIP_RESOURCE_DESC_res_array {
        hArray: u64,
    }
    HIP_RESOURCE_DESC_res_mipmap {
        hMipmappedArray: u64,
    }
    HIP_RESOURCE_DESC_res_linear {
        devPtr: u64,
        format: u32,
        numChannels: u32,
        sizeInBytes: u64,
    }
    HIP_RESOURCE_DESC_res_pitch2D {
        devPtr: u64,
        format: u32,
        numChannels: u32,
        width: u64,
        height: u64,
        pitchInBytes: u64,
    }
    HIP_RESOURCE_DESC_res_reserved {
        reserved: [i32; 32],
    }
    HIP_RESOURCE_DESC {
        resType: u32,
        padding4: [u8; 4],
        res: HIP_RESOURCE_DESC_res,
        flags: u32,
        padding140: [u8; 4],
    }
    HIP_TEXTURE_DESC {
        addressMode: [u32; 3],
        filterMode: u32,
        flags: u32,
        maxAnisotropy: u32,
        mipmapFilterMode: u32,
        mipmapLevelBias: f32,
        minMipmapLevelClamp: f32,
        maxMipmapLevelClamp: f32,
        borderColor: [f32; 4],
        reserved: [i32; 12],
    }
    hipChannelFormatDesc {
        x: i32,
        y: i32,
        z: i32,
        w: i32,
        f: u32,
    }
    hipArray5 {
        data: u64,
        desc: hipChannelFormatDesc,
        kind: u32,
        width: u32,
        height: u32,
        depth: u32,
        Format: u32,
        NumChannels: u32,
        isDrv: u8,
        padding53: [u8; 3],
        textureType: u32,
        flags: u32,
    }
    hipArrayMemoryRequirements {
        alignment: u64,
        size: u64,
    }
    hipBatchMemOpNodeParams {
        ctx: u64,
        count: u32,
        padding12: [u8; 4],
        paramArray: u64,
        flags: u32,
        padding28: [u8; 4],
    }
    hipDevSmResource {
        smCount: u32,
        minSmPartitionSize: u32,
        smCoscheduledAlignment: u32,
        flags: u32,
    }
    hipDevResource {
        kind: u32,
        internal: [u8; 92],
        sm: hipDevSmResource,
        otherKinds: [u8; 24],
        nextResource: u64,
    }
    hipDevSmResourceGroupParams {
        smCount: u32,
        coscheduledSmCount: u32,
        preferredCoscheduledSmCount: u32,
        flags: u32,
        reserved: [u32; 12],
    }
    hipErrorInfo {
        version: u32,
        code: u32,
        name: u64,
        text: u64,
    }
    hipMemLocation {
        kind: u32,
        id: i32,
    }
    hipExtMemcpyAttributes {
        srcAccessOrder: u32,
        srcLocHint: hipMemLocation,
        dstLocHint: hipMemLocation,
        flags: u32,
        reserved: [u32; 8],
    }
    hipFuncAttributes {
        binaryVersion: i32,
        cacheModeCA: i32,
        constSizeBytes: u64,
        localSizeBytes: u64,
        maxDynamicSharedSizeBytes: i32,
        maxThreadsPerBlock: i32,
        numRegs: i32,
        preferredShmemCarveout: i32,
        ptxVersion: i32,
        padding44: [u8; 4],
        sharedSizeBytes: u64,
    }
    hipFunctionLaunchParams {
        function: u64,
        gridDimX: u32,
        gridDimY: u32,
        gridDimZ: u32,
        blockDimX: u32,
        blockDimY: u32,
        blockDimZ: u32,
        sharedMemBytes: u32,
        padding36: [u8; 4],
        hStream: u64,
        kernelParams: u64,
    }
    hipGraphInstantiateParams {
        errNode_out: u64,
        flags: u64,
        result_out: u32,
        padding20: [u8; 4],
        uploadStream: u64,
    }
    dim3 {
        x: u32,
        y: u32,
        z: u32,
    }
    hipKernelNodeParams {
        blockDim: dim3,
        padding12: [u8; 4],
        extra: u64,
        func: u64,
        gridDim: dim3,
        padding44: [u8; 4],
        kernelParams: u64,
        sharedMemBytes: u32,
        padding60: [u8; 4],
    }
    hipPos {
        x: u64,
        y: u64,
        z: u64,
    }
    hipPitchedPtr {
        ptr: u64,
        pitch: u64,
        xsize: u64,
        ysize: u64,
    }
    hipExtent {
        width: u64,
        height: u64,
        depth: u64,
    }
    hipMemcpy3DParms {
        srcArray: u64,
        srcPos: hipPos,
        srcPtr: hipPitchedPtr,
        dstArray: u64,
        dstPos: hipPos,
        dstPtr: hipPitchedPtr,
        extent: hipExtent,
        kind: u32,
        padding156: [u8; 4],
    }
    hipMemcpyNodeParams {
        flags: i32,
        reserved: [i32; 3],
        copyParams: hipMemcpy3DParms,
    }
    hipMemsetParams {
        dst: u64,
        elementSize: u32,
        padding12: [u8; 4],
        height: u64,
        pitch: u64,
        value: u32,
        padding36: [u8; 4],
        width: u64,
    }
    hipHostNodeParams {
        function: u64,
        userData: u64,
    }
    hipChildGraphNodeParams {
        graph: u64,
    }
    hipEventWaitNodeParams {
        event: u64,
    }
    hipEventRecordNodeParams {
        event: u64,
    }
    hipExternalSemaphoreSignalNodeParams {
        extSemArray: u64,
        paramsArray: u64,
        numExtSems: u32,
        padding20: [u8; 4],
    }
    hipExternalSemaphoreWaitNodeParams {
        extSemArray: u64,
        paramsArray: u64,
        numExtSems: u32,
        padding20: [u8; 4],
    }
    hipMemPoolProps {
        allocType: u32,
        handleTypes: u32,
        location: hipMemLocation,
        win32SecurityAttributes: u64,
        maxSize: u64,
        reserved: [u8; 56],
    }
    hipMemAllocNodeParams {
        poolProps: hipMemPoolProps,
        accessDescs: u64,
        accessDescCount: u64,
        bytesize: u64,
        dptr: u64,
    }
    hipMemFreeNodeParams {
        dptr: u64,
    }
    hipGraphNodeParams {
        kind: u32,
        reserved0: [i32; 3],
        variant: hipGraphNodeParams_variant,
        reserved2: i64,
    }
    hipIpcMemHandle_t {
        reserved: [u8; 64],
    }
    hipAccessPolicyWindow {
        base_ptr: u64,
        hitProp: u32,
        hitRatio: f32,
        missProp: u32,
        padding20: [u8; 4],
        num_bytes: u64,
    }
    hipLaunchMemSyncDomainMap {
        default_: u8,
        remote: u8,
    }
    hipLaunchAttribute {
        id: u32,
        pad: [u8; 4],
        val: hipLaunchAttributeValue,
    }
    hipLaunchConfig_t {
        gridDim: dim3,
        blockDim: dim3,
        dynamicSmemBytes: u64,
        stream: u64,
        attrs: u64,
        numAttrs: u32,
        padding52: [u8; 4],
    }
    hipLaunchParams {
        func: u64,
        gridDim: dim3,
        blockDim: dim3,
        args: u64,
        sharedMem: u64,
        stream: u64,
    }
    hipMemAccessDesc {
        location: hipMemLocation,
        flags: u32,
    }
    hipMemAllocationProp_allocFlags {
        compressionType: u8,
        gpuDirectRDMACapable: u8,
        usage: u16,
    }
    hipMemAllocationProp {
        kind: u32,
        requestedHandleType: u32,
        location: hipMemLocation,
        win32HandleMetaData: u64,
        allocFlags: hipMemAllocationProp_allocFlags,
        padding28: [u8; 4],
    }
    hipMemcpy3DOperand_op_ptr {
        ptr: u64,
        rowLength: u64,
        layerHeight: u64,
        locHint: hipMemLocation,
    }
    hipOffset3D {
        x: u64,
        y: u64,
        z: u64,
    }
    hipMemcpy3DOperand_op_array {
        array: u64,
        offset: hipOffset3D,
    }
    hipMemcpy3DOperand {
        kind: u32,
        padding4: [u8; 4],
        op: hipMemcpy3DOperand_op,
    }
    hipMemcpy3DBatchOp {
        src: hipMemcpy3DOperand,
        dst: hipMemcpy3DOperand,
        extent: hipExtent,
        srcAccessOrder: u32,
        flags: u32,
    }
    hipMemcpy3DPeerParms {
        srcArray: u64,
        srcPos: hipPos,
        srcPtr: hipPitchedPtr,
        srcDevice: i32,
        padding68: [u8; 4],
        dstArray: u64,
        dstPos: hipPos,
        dstPtr: hipPitchedPtr,
        dstDevice: i32,
        padding140: [u8; 4],
        extent: hipExtent,
    }
    hipMemcpyAttributes {
        srcAccessOrder: u32,
        srcLocHint: hipMemLocation,
        dstLocHint: hipMemLocation,
        flags: u32,
    }
    hipMipmappedArray {
        data: u64,
        desc: hipChannelFormatDesc,
        kind: u32,
        width: u32,
        height: u32,
        depth: u32,
        min_mipmap_level: u32,
        max_mipmap_level: u32,
        flags: u32,
        format: u32,
        num_channels: u32,
    }
    hipPointerAttribute_t {
        kind: u32,
        device: i32,
        devicePointer: u64,
        hostPointer: u64,
        isManaged: i32,
        allocationFlags: u32,
    }
    hipResourceDesc_res_array {
        array: u64,
    }
    hipResourceDesc_res_mipmap {
        mipmap: u64,
    }
    hipResourceDesc_res_linear {
        devPtr: u64,
        desc: hipChannelFormatDesc,
        padding28: [u8; 4],
        sizeInBytes: u64,
    }
    hipResourceDesc_res_pitch2D {
        devPtr: u64,
        desc: hipChannelFormatDesc,
        padding28: [u8; 4],
        width: u64,
        height: u64,
        pitchInBytes: u64,
    }
    hipResourceDesc {
        resType: u32,
        padding4: [u8; 4],
        res: hipResourceDesc_res,
    }
    hipStreamMemOpWaitValueParams_t {
        operation: u32,
        padding4: [u8; 4],
        address: u64,
        variant: hipStreamMemOpWaitValueParams_t_variant,
        flags: u32,
        padding28: [u8; 4],
        alias: u64,
    }
    hipStreamMemOpWriteValueParams_t {
        operation: u32,
        padding4: [u8; 4],
        address: u64,
        variant: hipStreamMemOpWriteValueParams_t_variant,
        flags: u32,
        padding28: [u8; 4],
        alias: u64,
    }
    hipStreamMemOpFlushRemoteWritesParams_t {
        operation: u32,
        flags: u32,
    }
    hipStreamMemOpMemoryBarrierParams_t {
        operation: u32,
        flags: u32,
    }
    hipTextureDesc {
        addressMode: [u32; 3],
        filterMode: u32,
        readMode: u32,
        sRGB: i32,
        borderColor: [f32; 4],
        normalizedCoords: i32,
        maxAnisotropy: u32,
        mipmapFilterMode: u32,
        mipmapLevelBias: f32,
        minMipmapLevelClamp: f32,
        maxMipmapLevelClamp: f32,
    }
    hip_Memcpy2D {
        srcXInBytes: u64,
        srcY: u64,
        srcMemoryType: u32,
        padding20: [u8; 4],
        srcHost: u64,
        srcDevice: u64,
        srcArray: u64,
        srcPitch: u64,
        dstXInBytes: u64,
        dstY: u64,
        dstMemoryType: u32,
        padding76: [u8; 4],
        dstHost: u64,
        dstDevice: u64,
        dstArray: u64,
        dstPitch: u64,
        WidthInBytes: u64,
        Height: u64,
    }
    textureReference {
        normalized: i32,
        readMode: u32,
        filterMode: u32,
        addressMode: [u32; 3],
        channelDesc: hipChannelFormatDesc,
        sRGB: i32,
        maxAnisotropy: u32,
        mipmapFilterMode: u32,
        mipmapLevelBias: f32,
        minMipmapLevelClamp: f32,
        maxMipmapLevelClamp: f32,
        padding68: [u8; 4],
        textureObject: u64,
        numChannels: i32,
        format: u32,
    }
    hipResourceViewDesc {
        format: u32,
        padding4: [u8; 4],
        width: u64,
        height: u64,
        depth: u64,
        firstMipmapLevel: u32,
        lastMipmapLevel: u32,
        firstLayer: u32,
        lastLayer: u32,
    }
}

crate::unions! {
    HIP_RESOURCE_DESC_res([u64; 16]) {
        array from_array: HIP_RESOURCE_DESC_res_array,
        mipmap from_mipmap: HIP_RESOURCE_DESC_res_mipmap,
        linear from_linear: HIP_RESOURCE_DESC_res_linear,
        pitch2D from_pitch2D: HIP_RESOURCE_DESC_res_pitch2D,
        reserved from_reserved: HIP_RESOURCE_DESC_res_reserved,
    }
    hipGraphNodeParams_variant([u64; 29]) {
        reserved1 from_reserved1: [i64; 29],
        kernel from_kernel: hipKernelNodeParams,
        memcpy from_memcpy: hipMemcpyNodeParams,
        memset from_memset: hipMemsetParams,
        host from_host: hipHostNodeParams,
        graph from_graph: hipChildGraphNodeParams,
        eventWait from_eventWait: hipEventWaitNodeParams,
        eventRecord from_eventRecord: hipEventRecordNodeParams,
        extSemSignal from_extSemSignal: hipExternalSemaphoreSignalNodeParams,
        extSemWait from_extSemWait: hipExternalSemaphoreWaitNodeParams,
        alloc from_alloc: hipMemAllocNodeParams,
        free from_free: hipMemFreeNodeParams,
    }
    hipLaunchAttributeValue([u64; 8]) {
        pad from_pad: [u8; 64],
        accessPolicyWindow from_accessPolicyWindow: hipAccessPolicyWindow,
        cooperative from_cooperative: i32,
        priority from_priority: i32,
        syncPolicy from_syncPolicy: u32,
        memSyncDomainMap from_memSyncDomainMap: hipLaunchMemSyncDomainMap,
        memSyncDomain from_memSyncDomain: u32,
    }
    hipMemcpy3DOperand_op([u64; 4]) {
        ptr from_ptr: hipMemcpy3DOperand_op_ptr,
        array from_array: hipMemcpy3DOperand_op_array,
    }
    hipResourceDesc_res([u64; 7]) {
        array from_array: hipResourceDesc_res_array,
        mipmap from_mipmap: hipResourceDesc_res_mipmap,
        linear from_linear: hipResourceDesc_res_linear,
        pitch2D from_pitch2D: hipResourceDesc_res_pitch2D,
    }
    hipStreamMemOpWaitValueParams_t_variant([u64; 1]) {
        value from_value: u32,
        value64 from_value64: u64,
    }
    hipStreamMemOpWriteValueParams_t_variant([u64; 1]) {
        value from_value: u32,
        value64 from_value64: u64,
    }
    hipStreamBatchMemOpParams([u64; 6]) {
        operation from_operation: u32,
        waitValue from_waitValue: hipStreamMemOpWaitValueParams_t,
        writeValue from_writeValue: hipStreamMemOpWriteValueParams_t,
        flushRemoteWrites from_flushRemoteWrites: hipStreamMemOpFlushRemoteWritesParams_t,
        memoryBarrier from_memoryBarrier: hipStreamMemOpMemoryBarrierParams_t,
        pad from_pad: [u64; 6],
    }
}
