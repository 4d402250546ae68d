/* Drives kernels on the fake OpenCL. Each line of input is a command, and its output ends in "end".
 *
 *     create NAME
 *     call NAME FLAGS VALUE...     the values of its symbols, in the manifest's order
 *
 * FLAGS is any of: s, all tensors share a buffer; o, out-of-order queue; 2, a second in-order queue;
 * w, wait for a user event; e, ask for an event. "kernels.h" defines KERNELS(X).
 */
#include <stdlib.h>

static int allocations;
#define malloc(size) (allocations++, malloc(size))
#define calloc(count, size) (allocations++, calloc(count, size))
#define realloc(block, size) (allocations++, realloc(block, size))
#include "kernels.h"

#define RECIPE(name) &clgen_##name##_recipe,
static const clgenrt_recipe *const recipes[] = {KERNELS(RECIPE)};
enum { COUNT = sizeof recipes / sizeof *recipes };

static cl_context context;
static cl_command_queue queues[3];

static const char *word(void) { return strtok(NULL, " \n"); }

static cl_int call(const clgenrt_recipe *recipe, clgen_kernel *kernel, clgen_error *error)
{
    static int64_t args[8192];
    const char *flags = word();
    const int ports = recipe->input_count + recipe->output_count;
    cl_mem *buffers = (cl_mem *)args; /* They are the struct's first members. */
    cl_event user = clCreateUserEvent(context, NULL), done = NULL;

    for (int i = 0; i < ports; i++) {
        if (i > 0 && strchr(flags, 's'))
            clRetainMemObject(buffers[i] = buffers[0]);
        else
            buffers[i] = clCreateBuffer(context, 0, SIZE_MAX / 2, NULL, NULL);
        printf("buffer %s %llx\n", recipe->ports[i].name, (unsigned long long)(uintptr_t)buffers[i]);
    }
    for (int i = 0; i < recipe->symbol_count; i++) {
        const char *text = word();
        const double real = strtod(text, NULL);
        const int64_t whole = strtoll(text, NULL, 10);
        memcpy((char *)args + recipe->symbols[i].field,
               recipe->symbols[i].role == CLGENRT_FLOAT ? (const void *)&real : &whole, 8);
    }

    allocations = 0;
    const int waits = strchr(flags, 'w') != NULL;
    const cl_int status =
        clgenrt_run(recipe, kernel, queues[strchr(flags, 'o') ? 1 : strchr(flags, '2') ? 2 : 0], args,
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
        while (strcmp(recipes[i]->name, name) != 0) i++;
        const cl_int status = strcmp(command, "create") == 0
                                  ? clgenrt_new(recipes[i], &kernels[i], context, device, cache, &error)
                                  : call(recipes[i], kernels[i], &error);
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
