/* What the test programs share: a context on the first CPU device, and checks that say where. */
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                       \
    do {                                                                       \
        if (!(condition)) {                                                    \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);    \
            exit(1);                                                           \
        }                                                                      \
    } while (0)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static inline void open_device(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL);
    CHECK(device);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
}

/* A buffer of 32-bit words that count up from `first`. */
static inline cl_mem counting(size_t count, cl_uint first)
{
    cl_uint *words = (cl_uint *)malloc(4 * count);
    for (size_t i = 0; i < count; i++) words[i] = first + (cl_uint)i;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4 * count, words, NULL);
    free(words);
    return buffer;
}

static inline cl_uint word_at(cl_mem buffer, size_t index)
{
    cl_uint word;
    CHECK(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, 4 * index, 4, &word, 0, NULL, NULL));
    return word;
}
