/* An OpenCL that runs nothing and prints what it is asked. Its objects are counted heap blocks, so
 * AddressSanitizer sees a missing or extra release. FAKE_* variables set its behaviour. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

typedef struct object {
    int references, number;
    size_t size, origin;
    void *parent;
    char text[512];
} object;

static void *make(const char *text, cl_int *status)
{
    static int made;
    object *it = calloc(1, sizeof *it);
    it->references = 1;
    it->number = ++made;
    snprintf(it->text, sizeof it->text, "%s", text);
    if (status) *status = CL_SUCCESS;
    return it;
}

static cl_int count(void *handle, int change)
{
    if ((((object *)handle)->references += change) == 0) free(handle);
    return CL_SUCCESS;
}

#define COUNTED(kind, type)                                \
    cl_int clRetain##kind(type it) { return count(it, 1); } \
    cl_int clRelease##kind(type it) { return count(it, -1); }
COUNTED(Context, cl_context)
COUNTED(CommandQueue, cl_command_queue)
COUNTED(MemObject, cl_mem)
COUNTED(Program, cl_program)
COUNTED(Kernel, cl_kernel)
COUNTED(Event, cl_event)

static const char *setting(const char *name, const char *otherwise)
{
    return getenv(name) ? getenv(name) : otherwise;
}

static cl_int give(const void *data, size_t size, void *out, size_t *size_out)
{
    if (out) memcpy(out, data, size);
    if (size_out) *size_out = size;
    return CL_SUCCESS;
}

static cl_int give_number(const char *name, const char *otherwise, void *out)
{
    const cl_ulong value = strtoull(setting(name, otherwise), NULL, 10);
    return give(&value, sizeof value, out, NULL);
}

static cl_int give_text(const char *text, void *out, size_t *size_out)
{
    return give(text, strlen(text) + 1, out, size_out);
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint n,
                           const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *data,
                           cl_int *status)
{
    return make("context", status);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *status)
{
    object *queue = make("queue", status);
    queue->size = properties;
    return (cl_command_queue)queue;
}

cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info what, size_t size,
                             void *out, size_t *size_out)
{
    return give(&((object *)queue)->size, size, out, size_out);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void *out,
                       size_t *size_out)
{
    const cl_uint vendor = (cl_uint)strtoul(setting("FAKE_VENDOR", "0"), NULL, 0);
    switch (what) {
    case CL_DEVICE_VENDOR_ID: return give(&vendor, sizeof vendor, out, size_out);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return give_number("FAKE_ITEMS", "1024", out);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return give_number("FAKE_GROUP", "1024", out);
    case CL_DEVICE_LOCAL_MEM_SIZE: return give_number("FAKE_LOCAL", "65536", out);
    case CL_DEVICE_EXTENSIONS: return give_text(setting("FAKE_EXTENSIONS", "cl_khr_fp64"), out, size_out);
    case CL_DRIVER_VERSION: return give_text(setting("FAKE_DRIVER", "1.0"), out, size_out);
    case CL_DEVICE_NAME: return give_text(setting("FAKE_NAME", "fake"), out, size_out);
    default: return give_text("fake", out, size_out);
    }
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *name,
                      cl_int *status)
{
    object *buffer = make(name ? name : "scratch", status);
    buffer->size = size;
    if (!name) printf("allocate %zu\n", size);
    return (cl_mem)buffer;
}

cl_int clGetMemObjectInfo(cl_mem handle, cl_mem_info what, size_t size, void *out, size_t *size_out)
{
    const object *buffer = (object *)handle;
    if (what == CL_MEM_ASSOCIATED_MEMOBJECT) return give(&buffer->parent, size, out, size_out);
    return give(what == CL_MEM_SIZE ? &buffer->size : &buffer->origin, size, out, size_out);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint n, const char **lines,
                                     const size_t *lengths, cl_int *status)
{
    return make("source", status);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint n, const cl_device_id *devices,
                                     const size_t *sizes, const unsigned char **binaries,
                                     cl_int *each, cl_int *status)
{
    const int whole = sizes[0] == sizeof "machine code" && !strcmp((char *)binaries[0], "machine code");
    return make(whole ? "binary" : "garbage", status);
}

/* A build fails if FAKE_REFUSE is a part of the line that it prints. */
cl_int clBuildProgram(cl_program program, cl_uint n, const cl_device_id *devices,
                      const char *options, void (*notify)(cl_program, void *), void *data)
{
    char line[1024];
    snprintf(line, sizeof line, "build %s %s", ((object *)program)->text,
             strstr(options, "-DCLGEN_PORTABLE") ? "portable" : "tuned");
    puts(line);
    ((object *)program)->parent = devices[0];
    return strstr(line, setting("FAKE_REFUSE", "nothing")) ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS;
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info what,
                             size_t size, void *out, size_t *size_out)
{
    return give_text("the compiler's log", out, size_out);
}

cl_int clGetProgramInfo(cl_program program, cl_program_info what, size_t size, void *out,
                        size_t *size_out)
{
    const size_t length = sizeof "machine code";
    if (what == CL_PROGRAM_DEVICES) return give(&((object *)program)->parent, 8, out, size_out);
    if (what == CL_PROGRAM_BINARY_SIZES) return give(&length, sizeof length, out, size_out);
    return give_text("machine code", *(void **)out, NULL);
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *status)
{
    return make(name, status);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info what, size_t size, void *out,
                                size_t *size_out)
{
    if (what == CL_KERNEL_WORK_GROUP_SIZE) return give_number("FAKE_KERNEL_GROUP", "1024", out);
    return give_number("FAKE_KERNEL_LOCAL", "0", out);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    printf("arg ");
    for (size_t i = 0; i < size; i++) printf("%02x", ((const unsigned char *)value)[i]);
    printf("\n");
    return CL_SUCCESS;
}

static cl_int command(cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    static int events;
    char name[32];
    printf(" after [");
    for (cl_uint i = 0; i < wait_count; i++) printf("%s", ((object *)wait_list[i])->text);
    snprintf(name, sizeof name, "e%d", event ? ++events : 0);
    printf("] gives %s\n", event ? name : "none");
    if (event) *event = make(name, NULL);
    return CL_SUCCESS;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    printf("launch %s %zu %zu", ((object *)kernel)->text, *global, local ? *local : 0);
    return command(wait_count, wait_list, event);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint wait_count,
                                   const cl_event *wait_list, cl_event *event)
{
    printf("marker");
    return command(wait_count, wait_list, event);
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint wait_count,
                                    const cl_event *wait_list, cl_event *event)
{
    printf("barrier");
    return command(wait_count, wait_list, event);
}

cl_event clCreateUserEvent(cl_context context, cl_int *status) { return make("user", status); }

/* Nothing ever completes. */
cl_int clGetEventInfo(cl_event event, cl_event_info what, size_t size, void *out, size_t *size_out)
{
    const cl_int state = CL_QUEUED;
    return give(&state, sizeof state, out, size_out);
}

cl_int clFlush(cl_command_queue queue) { return puts("flush") < 0; }
