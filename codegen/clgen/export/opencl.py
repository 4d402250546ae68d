"""The OpenCL functions in `clgen_opencl`, the table that CLGEN_LOAD_OPENCL makes C code call."""

NEEDED = (
    "BuildProgram",
    "CreateBuffer",
    "CreateKernel",
    "CreateProgramWithBinary",
    "CreateProgramWithSource",
    "EnqueueNDRangeKernel",
    "Flush",
    "GetCommandQueueInfo",
    "GetDeviceInfo",
    "GetKernelWorkGroupInfo",
    "GetMemObjectInfo",
    "GetProgramBuildInfo",
    "GetProgramInfo",
    "ReleaseCommandQueue",
    "ReleaseContext",
    "ReleaseEvent",
    "ReleaseKernel",
    "ReleaseMemObject",
    "ReleaseProgram",
    "RetainCommandQueue",
    "RetainContext",
    "RetainEvent",
    "RetainProgram",
    "SetKernelArg",
    "WaitForEvents",
)

# Few calls need these, and runtimes' own tables lack some. Each returns a status.
OPTIONAL = (
    "EnqueueBarrierWithWaitList",
    "EnqueueMarkerWithWaitList",
    "GetEventInfo",
    "GetImageInfo",
)

# Only the self-test calls these, and programs that have no other way to reach OpenCL.
FOR_PROGRAMS = (
    "CreateCommandQueue",
    "CreateContext",
    "CreateImage",
    "CreateSubBuffer",
    "EnqueueCopyBuffer",
    "EnqueueFillBuffer",
    "EnqueueReadBuffer",
    "EnqueueReadImage",
    "EnqueueWriteBuffer",
    "EnqueueWriteImage",
    "Finish",
    "GetDeviceIDs",
    "GetPlatformIDs",
    "GetPlatformInfo",
)

ALL = (*NEEDED, *OPTIONAL, *FOR_PROGRAMS)
