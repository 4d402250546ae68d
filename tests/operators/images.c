/* A storage by its name, and calls that share a plan's stages on a queue that is out of order. */
#include "clgen-ops.h"

#include "device.h"

enum { CALLS = 6 };

int main(void)
{
    const int64_t shape[] = {1, 4, 2, 3}; /* as NCHW */
    const size_t origin[3] = {0, 0, 0}, region[3] = {3, 2, 1};
    clgen_operator op = {.kind = CLGEN_REVERSE, .count = 1, .axes = {1}};
    cl_event done[CALLS];
    cl_mem images[CALLS][2];
    cl_uchar texels[2][3][4];
    clgen_library *library;
    clgen_plan *plan;
    clgen_operand x;
    cl_image_format format;
    cl_image_desc desc;
    open_device();
    queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);

    CHECK(!clgen_dense(&x, CLGEN_UINT8, 4, shape, NULL));
    CHECK(!clgen_lay_out(&x, "NCHW", "mnn-buffer", NULL) && !x.storage && x.block == 4);
    CHECK(clgen_describe_image(&x, &format, &desc, NULL) == CL_INVALID_VALUE);
    CHECK(!clgen_lay_out(&x, "NCHW", "MNN_image", NULL) && x.storage == CLGEN_MNN_IMAGE);
    CHECK(!clgen_describe_image(&x, &format, &desc, NULL));
    CHECK(desc.image_width == 3 && desc.image_height == 2);
    CHECK(!clgen_library_open(&library, context, device, NULL, NULL));
    CHECK(!clgen_configure(library, &op, &x, 1, &x, 1, &plan, NULL));

    for (int call = 0; call < CALLS; call++) {
        for (int i = 0; i < 24; i++) texels[i / 12][i / 4 % 3][i % 4] = (cl_uchar)(call * 24 + i);
        images[call][0] = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &desc, texels, NULL);
        images[call][1] = clCreateImage(context, 0, &format, &desc, NULL, NULL);
    }
    for (int call = 0; call < CALLS; call++)
        CHECK(!clgen_enqueue(plan, queue, images[call], 0, NULL, &done[call], NULL));
    for (int call = 0; call < CALLS; call++) {
        CHECK(!clEnqueueReadImage(queue, images[call][1], CL_TRUE, origin, region, 0, 0, texels, 1,
                                  &done[call], NULL));
        for (int i = 0; i < 24; i++) CHECK(texels[i / 12][i / 4 % 3][i % 4] == call * 24 + (i ^ 3));
    }

    images[0][1] = counting(6, 0);
    CHECK(clgen_enqueue(plan, queue, images[0], 0, NULL, NULL, NULL) == CL_INVALID_MEM_OBJECT);
    clgen_plan_release(plan);
    clgen_library_close(library);
    return 0;
}
