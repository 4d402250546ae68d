/* The parts of clgen-ops.h that random calls do not reach. */
#include "clgen-ops.h"

#include "device.h"

size_t __sanitizer_get_current_allocated_bytes(void);

static clgen_library *library;
static clgen_error error;

static clgen_operand words(int rank, const int64_t *shape)
{
    clgen_operand tensor;
    CHECK(!clgen_dense(&tensor, CLGEN_UINT32, rank, shape, &error));
    return tensor;
}

static void layouts(void)
{
    const char *const alike[] = {"NCHW4c", "nc4hw4", "NCHW4C"};
    const char *const bad[] = {"", "NCH", "NCHWW", "NCHX", "NCHW4", "NCHW4x", "NCHW4c4h",
                               "NC4HW8", "NC4HW", "NCHW0c", "NCHW99999999999999999999c", "N4C4HW4"};
    clgen_operand x = words(4, (int64_t[]){2, 3, 5, 6});
    for (int i = 0; i < 3; i++) {
        CHECK(!clgen_lay_out(&x, "NHWC", alike[i], &error));
        CHECK(!memcmp(x.strides, (int64_t[]){120, 20, 4, 1}, 32) && clgen_bytes(&x) == 960);
        CHECK(x.block == 4 && x.block_axis == 3 && x.block_stride == 60);
    }
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        CHECK(clgen_lay_out(&x, "NHWC", bad[i], &error) && x.block_stride == 60);
    CHECK(clgen_lay_out(&x, "NHWC", "NCHW128c", &error) && strstr(error.message, "is 128"));
    CHECK(clgen_lay_out(&x, "NHW", "NHW", &error) && strstr(error.message, "4 letters"));
    CHECK(!clgen_lay_out(&x, "NHWC", "CHWN", &error) && x.block == 0 && x.strides[3] == 30);
}

/* Producers write into one blocked tensor, whose first block they share. */
static void parts_of_a_concat(void)
{
    const clgen_operator copy = {.kind = CLGEN_COPY};
    const cl_uint expected[] = {10, 11, 12, 20, 13, 14, 15, 22, 21, 0, 0, 0, 23, 0, 0, 0};
    clgen_operand whole = words(2, (int64_t[]){2, 5}), parts[2];
    cl_mem buffers[] = {NULL, counting(16, 100)};
    CHECK(!clgen_lay_out(&whole, "WC", "CW4c", &error));
    CHECK(clgen_part_views(&whole, 1, NULL, 2, parts, &error) == CL_INVALID_VALUE &&
          strstr(error.message, "2 equal parts"));
    CHECK(!clgen_part_views(&whole, -1, (int64_t[]){3, 2}, 2, parts, &error));
    for (int k = 1; k >= 0; k--) {
        const clgen_operand x = words(2, parts[k].shape);
        clgen_plan *plan;
        buffers[0] = counting(6, 10 + 10 * (cl_uint)k);
        CHECK(!clgen_configure(library, &copy, &x, 1, &parts[k], 1, &plan, &error));
        CHECK(!clgen_enqueue(plan, queue, buffers, 0, NULL, NULL, &error));
        clgen_plan_release(plan);
    }
    for (size_t i = 0; i < 16; i++) CHECK(word_at(buffers[1], i) == expected[i]);
}

static void buffers_and_launches(void)
{
    const clgen_operator flip = {.kind = CLGEN_REVERSE, .count = 1};
    const clgen_operand x = words(2, (int64_t[]){3, 4});
    static cl_uint host[16]
        __attribute__((aligned(16))) = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    cl_mem from = counting(12, 0), to = counting(12, 50);
    const clgen_launch *launch;
    clgen_plan *plan;
    int count;
    CHECK(!clgen_configure(library, &flip, &x, 1, &x, 1, &plan, &error));
    clgen_library_close(library);

#define ENQUEUE(...) clgen_enqueue(plan, queue, (cl_mem[]){__VA_ARGS__}, 0, NULL, NULL, &error)
    CHECK(ENQUEUE(counting(11, 0), to) == CL_INVALID_BUFFER_SIZE &&
          strstr(error.message, "inputs[0]"));
    CHECK(ENQUEUE(from, NULL) == CL_INVALID_MEM_OBJECT && strstr(error.message, "outputs[0]"));
    CHECK(clgen_enqueue(plan, queue, (cl_mem[]){from, to}, 1, NULL, NULL, &error) ==
          CL_INVALID_EVENT_WAIT_LIST);
    CHECK(ENQUEUE(to, to) == CL_MEM_COPY_OVERLAP && word_at(to, 0) == 50);

    /* All that enqueueing adds to the launch itself takes no memory. */
    const size_t before = __sanitizer_get_current_allocated_bytes();
    CHECK(!clgen_launches(plan, (cl_mem[]){from, to}, &launch, &count, &error) && count == 1);
    CHECK(launch->arguments[0].buffer == 0 && launch->arguments[1].buffer == 1);
    CHECK(__sanitizer_get_current_allocated_bytes() - before < 64);

    /* A kernel of one's own, from nothing but what the launch tells. */
    cl_program program;
    char name[128];
    clGetKernelInfo(launch->kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    clGetKernelInfo(launch->kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    cl_kernel own = clCreateKernel(program, name, NULL);
    for (int i = 0; i < launch->argument_count; i++)
        CHECK(!clSetKernelArg(own, (cl_uint)i, launch->arguments[i].size,
                              launch->arguments[i].value));
    CHECK(!clEnqueueNDRangeKernel(queue, own, 1, NULL, &launch->global_size, &launch->local_size, 0,
                                  NULL, NULL));
    CHECK(word_at(to, 1) == 9 && word_at(to, 11) == 3 && !clgen_plan_portable_reason(plan));

    CHECK(!ENQUEUE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 48, host + 1, NULL), to));
    CHECK(word_at(to, 1) == 10 && strstr(clgen_plan_portable_reason(plan), "not aligned"));
    CHECK(!ENQUEUE(from, to) && word_at(to, 1) == 9 && !clgen_plan_portable_reason(plan));
    clgen_plan_release(plan);
}

static void missing_arguments(void)
{
    const clgen_operator copy = {.kind = CLGEN_COPY};
    clgen_operand x = words(0, NULL);
    clgen_plan *plan = (clgen_plan *)&x;
    CHECK(clgen_configure(NULL, &copy, &x, 1, &x, 1, &plan, NULL) && !plan);
    CHECK(clgen_configure(library, NULL, &x, 1, &x, 1, &plan, NULL));
    CHECK(clgen_configure(library, &copy, NULL, 1, &x, 1, &plan, NULL));
    CHECK(clgen_configure(library, &copy, &x, 1, NULL, 1, &plan, NULL));
    CHECK(clgen_configure(library, &copy, &x, 0, &x, 1, &plan, NULL));
    CHECK(clgen_configure(library, &copy, &x, 1, &x, 1, NULL, NULL));
    CHECK(clgen_view(&copy, &x, NULL, NULL) && clgen_output_shapes(&copy, &x, 1, NULL, 1, NULL));
    CHECK(clgen_enqueue(NULL, queue, NULL, 0, NULL, NULL, NULL) && clgen_bytes(NULL) == -1);
    CHECK(clgen_dense(&x, CLGEN_INT8, 13, x.shape, NULL) && clgen_bytes(&x) == 4);
}

int main(void)
{
    open_device();
    CHECK(!clgen_library_open(&library, context, device, NULL, &error));
    layouts();
    missing_arguments();
    parts_of_a_concat();
    buffers_and_launches();
    return 0;
}
