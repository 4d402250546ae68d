/* What the operator library costs on the host: opening, configuring once the kernel is built, and
 * enqueueing beyond the raw calls. Prints JSON, in microseconds. Build it with clgen-ops.c. */
#define _POSIX_C_SOURCE 200809L
#include "clgen-ops.h"

#include <stdlib.h>
#include <time.h>

enum { SAMPLES = 2001 };

static clgen_error error;
static cl_context context;
static cl_command_queue queue;
static clgen_library *library;

static void check(cl_int status)
{
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "error %d: %s\n", status, error.message);
    exit(1);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e6 * (double)time.tv_sec + 1e-3 * (double)time.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *times)
{
    qsort(times, SAMPLES, sizeof *times, ascending);
    return times[SAMPLES / 2];
}

/* The raw calls set the buffers, and launch. */
static void launch_by_hand(const clgen_launch *launch, int count)
{
    for (; count > 0; count--, launch++) {
        for (int i = 0; launch->arguments[i].buffer >= 0; i++)
            clSetKernelArg(launch->kernel, (cl_uint)i, sizeof(cl_mem), launch->arguments[i].value);
        check(clEnqueueNDRangeKernel(queue, launch->kernel, 1, NULL, &launch->global_size,
                                     launch->local_size ? &launch->local_size : NULL, 0, NULL,
                                     NULL));
    }
}

/* On `inputs` NHWC tensors of halves. */
static void measure(const char *name, clgen_operator op, int inputs, const char *layout)
{
    static double configuring[SAMPLES], own[SAMPLES], raw[SAMPLES];
    clgen_operand tensors[4];
    cl_mem buffers[4];
    const clgen_launch *launches;
    clgen_plan *plan = NULL;
    int count;
    for (int k = 0; k < inputs; k++)
        check(clgen_dense(&tensors[k], CLGEN_FLOAT16, 4, (int64_t[]){1, 112, 112, 21}, &error));
    check(clgen_output_shapes(&op, tensors, inputs, &tensors[inputs], 1, &error));
    check(clgen_lay_out(&tensors[inputs], "NHWC", layout, &error));
    for (int k = 0; k <= inputs; k++)
        buffers[k] = clCreateBuffer(context, 0, (size_t)clgen_bytes(&tensors[k]), NULL, NULL);

    for (int i = 0; i < SAMPLES; i++) {
        clgen_plan_release(plan);
        configuring[i] = -now();
        check(clgen_configure(library, &op, tensors, inputs, &tensors[inputs], 1, &plan, &error));
        configuring[i] += now();
    }
    check(clgen_launches(plan, buffers, &launches, &count, &error));
    for (int i = 0; i < 2 * SAMPLES; i++) {
        const int is_own = (i ^ i >> 1) & 1;
        const double start = now();
        if (is_own)
            check(clgen_enqueue(plan, queue, buffers, 0, NULL, NULL, &error));
        else
            launch_by_hand(launches, count);
        (is_own ? own : raw)[i / 2] = now() - start;
        if (i % 50 == 49) clFinish(queue);
    }
    clFinish(queue);
    printf(",\n \"%s\": {\"launches\": %d, \"configure\": %.1f, \"enqueue\": %.2f, \"raw\": %.2f}",
           name, count, median(configuring), median(own), median(raw));
    clgen_plan_release(plan);
}

int main(void)
{
    cl_platform_id platforms[16];
    cl_device_id device = NULL;
    cl_uint count = 0;
    char name[256] = "";
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < 2 * count && !device; i++)
        clGetDeviceIDs(platforms[i % count], i < count ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU, 1,
                       &device, NULL);
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);

    const double start = now();
    check(clgen_library_open(&library, context, device, NULL, &error));
    printf("{\"device\": \"%s\", \"open\": %.0f", name, now() - start);
    measure("transpose", (clgen_operator){CLGEN_TRANSPOSE, 4, .perm = {0, 3, 1, 2}}, 1, "NHWC");
    measure("relayout", (clgen_operator){.kind = CLGEN_COPY}, 1, "NCHW4c");
    measure("concat", (clgen_operator){.kind = CLGEN_CONCAT, .axis = 3}, 3, "NHWC");
    measure(
        "space_to_batch",
        (clgen_operator){CLGEN_SPACE_TO_BATCH, 2, .block = {2, 2}, .paddings = {{1, 1}, {1, 1}}}, 1,
        "NHWC");
    measure(
        "reflect",
        (clgen_operator){CLGEN_PAD, 4, .paddings = {{0, 0}, {1, 1}, {1, 1}}, .mode = CLGEN_REFLECT},
        1, "NHWC");
    puts("}");
    return 0;
}
