/* Prints what becomes of calls on right and wrong images, and then the texels of a larger one. */
#include "flip.h"

#include "device.h"

static clgen_error error;

static cl_mem image(cl_channel_type type, size_t width, size_t height, void *data)
{
    const cl_image_format format = {CL_RGBA, type};
    cl_image_desc desc;
    memset(&desc, 0, sizeof desc);
    desc.image_type = CL_MEM_OBJECT_IMAGE2D;
    desc.image_width = width;
    desc.image_height = height;
    return clCreateImage(context, data ? CL_MEM_COPY_HOST_PTR : 0, &format, &desc, data, NULL);
}

static void report(cl_int status)
{
    printf("%d %s\n", (int)status, status ? error.message : "ok");
}

int main(void)
{
    cl_uchar x[2][2][4] = {{{1}, {2}}, {{3}, {4}}}, y[3][3][4];
    const size_t origin[3] = {0, 0, 0}, region[3] = {3, 3, 1};
    clgen_flip_args args = {NULL, NULL, 2, 2};
    clgen_image described[2];
    clgen_kernel *kernel;
    cl_mem results[6];
    int i;
    open_device();
    CHECK(!clgen_flip_create(&kernel, context, device, NULL, &error));

    memset(y, 9, sizeof y);
    args.x0 = image(CL_UNSIGNED_INT8, 2, 2, x);
    results[0] = NULL;
    results[1] = clCreateBuffer(context, 0, 64, NULL, NULL);
    results[2] = image(CL_UNORM_INT8, 2, 2, NULL);
    results[3] = image(CL_UNSIGNED_INT8, 4, 1, NULL);
    results[4] = args.x0;
    results[5] = image(CL_UNSIGNED_INT8, 3, 3, y);
    for (i = 0; i < 6; i++) {
        args.y0 = results[i];
        report(clgen_flip_enqueue(kernel, queue, &args, 0, NULL, NULL, &error));
    }
    args.h = 1 << 20;
    report(clgen_flip_images(kernel, &args, described, &error));
    report(clgen_flip_enqueue(kernel, queue, &args, 0, NULL, NULL, &error));

    clEnqueueReadImage(queue, args.y0, CL_TRUE, origin, region, 0, 0, y, 0, NULL, NULL);
    for (i = 0; i < 9; i++) printf("%d", y[i / 3][i % 3][0]);
    clgen_release(kernel);
    return 0;
}
