/* Drives kernels on the fake OpenCL. Each line of input is a command, and its output ends in "end".
 *
 *     create NAME
 *     call NAME FLAGS VALUE...     the values of its symbols, in the manifest's order
 *
 * FLAGS is any of: s, all tensors share a buffer; o, out-of-order queue; 2, a second in-order queue;
 * w, wait for a user event; e, ask for an event. "kernels.h" defines KERNELS(X), which gives
 * each kernel's name, its number of tensors, and an i or an f for each symbol.
 */
#include <stdlib.h>

static int allocations;
#define malloc(size) (allocations++, malloc(size))
#define calloc(count, size) (allocations++, calloc(count, size))
#define realloc(block, size) (allocations++, realloc(block, size))
#include "kernels.h"

typedef struct described {
    const char *name;
    int tensors;
    const char *symbols;
    cl_int (*create)(clgen_kernel **, cl_context, cl_device_id, clgen_cache *, clgen_error *);
    cl_int (*enqueue)(clgen_kernel *, cl_command_queue, const void *, cl_uint, const cl_event *,
                      cl_event *, clgen_error *);
} described;

#define ENQUEUE(name, tensors, symbols)                                                          \
    static cl_int enqueue_##name(clgen_kernel *kernel, cl_command_queue queue, const void *args, \
                                 cl_uint n, const cl_event *waits, cl_event *done,               \
                                 clgen_error *error)                                             \
    {                                                                                            \
        return clgen_##name##_enqueue(kernel, queue, args, n, waits, done, error);               \
    }
KERNELS(ENQUEUE)

#define DESCRIBE(name, tensors, symbols) \
    {#name, tensors, symbols, clgen_##name##_create, enqueue_##name},
static const described all[] = {KERNELS(DESCRIBE)};
enum { COUNT = sizeof all / sizeof *all };

static cl_context context;
static cl_command_queue queues[3];

static const char *word(void) { return strtok(NULL, " \n"); }

static cl_int call(const described *it, clgen_kernel *kernel, clgen_error *error)
{
    static int64_t args[8192];
    const char *flags = word();
    const int ports = it->tensors;
    cl_mem *buffers = (cl_mem *)args; /* They are the struct's first members. */
    cl_event user = clCreateUserEvent(context, NULL), done = NULL;

    for (int i = 0; i < ports; i++) {
        if (i > 0 && strchr(flags, 's'))
            clRetainMemObject(buffers[i] = buffers[0]);
        else
            buffers[i] = clCreateBuffer(context, 0, SIZE_MAX / 2, NULL, NULL);
        printf("buffer %llx\n", (unsigned long long)(uintptr_t)buffers[i]);
    }
    for (int i = 0; it->symbols[i]; i++) {
        const char *text = word();
        const double real = strtod(text, NULL);
        const int64_t whole = strtoll(text, NULL, 10);
        memcpy(&args[ports + i], it->symbols[i] == 'f' ? (const void *)&real : &whole, 8);
    }

    allocations = 0;
    const int waits = strchr(flags, 'w') != NULL;
    const cl_int status =
        it->enqueue(kernel, queues[strchr(flags, 'o') ? 1 : strchr(flags, '2') ? 2 : 0], args,
                    waits, waits ? &user : NULL, strchr(flags, 'e') ? &done : NULL, error);
    if (allocations > 0) puts("heap");
    if (done) clReleaseEvent(done);
    clReleaseEvent(user);
    for (int i = 0; i < ports; i++) clReleaseMemObject(buffers[i]);
    return status;
}

int main(void)
{
    static char line[1 << 16];
    clgen_kernel *kernels[COUNT] = {NULL};
    clgen_cache *cache = getenv("CACHE") ? clgen_cache_open(getenv("CACHE")) : NULL;
    cl_device_id device;
    clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    for (int i = 0; i < 3; i++)
        queues[i] = clCreateCommandQueue(context, device,
                                         i == 1 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, NULL);

    while (fgets(line, sizeof line, stdin)) {
        const char *command = strtok(line, " "), *name = word();
        clgen_error error;
        int i = 0;
        while (strcmp(all[i].name, name) != 0) i++;
        const cl_int status = strcmp(command, "create") == 0
                                  ? all[i].create(&kernels[i], context, device, cache, &error)
                                  : call(&all[i], kernels[i], &error);
        if (status != CL_SUCCESS) printf("error %d %s\n", status, error.message);
        if (status == CL_SUCCESS && getenv("REASONS") && clgen_is_portable(kernels[i]))
            printf("reason %s\n", clgen_portable_reason(kernels[i]));
        puts("end");
    }

    clgen_cache_close(cache);
    for (int i = 0; i < COUNT; i++) clgen_release(kernels[i]);
    for (int i = 0; i < 3; i++) clReleaseCommandQueue(queues[i]);
    clReleaseContext(context);
    return 0;
}
