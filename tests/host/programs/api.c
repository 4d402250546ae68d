/* The C interface on a real device. The first argument names a cache directory. */
#include "flip.h"
#include "flip_twin.h"
#include "relay.h"

#include "device.h"

static clgen_error error;

#define REFUSED(call, code, text) CHECK((call) == (code) && strstr(error.message, text))

static cl_mem part_of(cl_mem whole, size_t origin, size_t size)
{
    const cl_buffer_region region = {origin, size};
    return clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
}

static void refusals(clgen_kernel *flip, clgen_kernel *other)
{
    const clgen_flip_args good = {.x0 = counting(4096, 0), .y0 = counting(15, 99), .h = 3, .w = 5};
    clgen_flip_args args = good;
#define ENQUEUE(kernel) clgen_flip_enqueue(kernel, queue, &args, 0, NULL, NULL, &error)
    REFUSED(ENQUEUE(NULL), CL_INVALID_KERNEL, "flip: the kernel is NULL");
    REFUSED(ENQUEUE(other), CL_INVALID_KERNEL, "another header");
    args.h = -1;
    REFUSED(ENQUEUE(flip), CL_INVALID_VALUE, "negative (called with h=-1, w=5)");
    CHECK(clgen_flip_enqueue(flip, queue, &args, 0, NULL, NULL, NULL) == CL_INVALID_VALUE);
    args.h = args.w = INT64_MAX;
    REFUSED(ENQUEUE(flip), CL_INVALID_VALUE, "too large for 64 bits");
    args.h = args.w = 4;
    REFUSED(ENQUEUE(flip), CL_INVALID_BUFFER_SIZE, "y0 needs a buffer of 64 bytes, but has one of 60");
    args.y0 = NULL;
    REFUSED(ENQUEUE(flip), CL_INVALID_MEM_OBJECT, "y0 is NULL");
    args.y0 = args.x0;
    REFUSED(ENQUEUE(flip), CL_MEM_COPY_OVERLAP, "y0 overlaps x0");
    CHECK(word_at(good.y0, 0) == 99 && word_at(good.x0, 1) == 1);

    /* A sub-buffer overlaps its parent only where the tensors meet. */
    args.y0 = part_of(good.x0, 1024, 8192);
    args.h = args.w = 17;
    REFUSED(ENQUEUE(flip), CL_MEM_COPY_OVERLAP, "y0 overlaps x0");
    args.h = args.w = 16;
    CHECK(ENQUEUE(flip) == CL_SUCCESS && word_at(args.y0, 1) == 16);
}

static cl_mem in_host_memory(void *memory, size_t size)
{
    return clCreateBuffer(context, CL_MEM_USE_HOST_PTR, size, memory, NULL);
}

static void other_memory(clgen_kernel *flip)
{
    static cl_uint16 room[1024];
    cl_uint *words = (cl_uint *)room;
    const clgen_flip_args good = {counting(4096, 0), counting(4096, 0), 64, 64};
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT32};
    const cl_image_desc square = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 64, .image_height = 64};
    cl_context other = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    clgen_flip_args args = good;

    args.x0 = clCreateImage(context, 0, &format, &square, NULL, NULL);
    REFUSED(ENQUEUE(flip), CL_INVALID_MEM_OBJECT, "x0 is an image");
    args.x0 = clCreateBuffer(other, 0, 16384, NULL, NULL);
    REFUSED(ENQUEUE(flip), CL_INVALID_CONTEXT, "x0");
    args.x0 = clCreateBuffer(context, CL_MEM_WRITE_ONLY, 16384, NULL, NULL);
    REFUSED(ENQUEUE(flip), CL_INVALID_MEM_OBJECT, "CL_MEM_WRITE_ONLY");
    args = good;
    args.y0 = clCreateBuffer(context, CL_MEM_READ_ONLY, 32768, NULL, NULL);
    REFUSED(ENQUEUE(flip), CL_INVALID_MEM_OBJECT, "CL_MEM_READ_ONLY");
    args.y0 = part_of(args.y0, 1024, 16384);
    REFUSED(ENQUEUE(flip), CL_INVALID_MEM_OBJECT, "CL_MEM_READ_ONLY");
    args.y0 = in_host_memory((char *)words + 2, 16384);
    REFUSED(ENQUEUE(flip), CL_INVALID_MEM_OBJECT, "not aligned");
    CHECK(clgen_flip_enqueue(flip, clCreateCommandQueue(other, device, 0, NULL), &good, 0, NULL,
                             NULL, &error) == CL_INVALID_CONTEXT);

    /* Two buffers in one array, and a part of a third. */
    args.x0 = in_host_memory(words, 16384);
    args.y0 = in_host_memory(words + 4092, 16384);
    REFUSED(ENQUEUE(flip), CL_MEM_COPY_OVERLAP, "y0 overlaps x0");
    args.y0 = part_of(in_host_memory(words, 65536), 15360, 16384);
    REFUSED(ENQUEUE(flip), CL_MEM_COPY_OVERLAP, "y0 overlaps x0");

    /* Only the calls on unaligned memory take the portable form. */
    const int is_small_device = clgen_is_portable(flip);
    for (cl_uint turn = 0; turn < 4; turn++) {
        cl_uint *x = words + (turn == 1), *y = words + 8192 + 3 * (turn == 2);
        for (cl_uint i = 0; i < 4096; i++) x[i] = i + turn;
        args.x0 = in_host_memory(x, 16384);
        args.y0 = part_of(in_host_memory(y - 256, 17408), 1024, 16384);
        CHECK(ENQUEUE(flip) == CL_SUCCESS);
        for (cl_uint i = 0; i < 4096; i += 7) CHECK(word_at(args.y0, i) == i % 64 * 64 + i / 64 + turn);
        CHECK(clgen_is_portable(flip) == (is_small_device || turn == 1 || turn == 2));
    }
}

static void binding(clgen_kernel *flip)
{
    clgen_flip_args args;
    const clgen_tensor x = {NULL, 4, 2, {3, 5}, {5, 1}, 0, 0}, y = {NULL, 4, 2, {5, 3}, {3, 1}, 0, 0};
    clgen_tensor tensors[2] = {x, y};
    CHECK(clgen_flip_bind(flip, &args, tensors, &error) == CL_SUCCESS && args.w == 5);
#define DIFFERS(change, text)                                                        \
    tensors[1] = y, tensors[1].change;                                               \
    CHECK(clgen_flip_bind(flip, &args, tensors, &error) == CL_INVALID_VALUE);        \
    CHECK(!strcmp(error.message, "flip: y0 must have " text))
    DIFFERS(element_size = 2, "4-byte elements, but has 2-byte elements");
    DIFFERS(shape[1] = 4, "shape [5, 3], but has shape [5, 4]");
    DIFFERS(strides[0] = 4, "strides [3, 1], but has strides [4, 1]");
    DIFFERS(offset = 7, "offset 0, but has offset 7");
}

static void shapes(void)
{
    clgen_flip_args args = {.h = 3, .w = 5};
    clgen_tensor y;
    CHECK(clgen_flip_shapes(&args, &y, &error) == CL_SUCCESS);
    CHECK(y.rank == 2 && y.shape[0] == 5 && y.shape[1] == 3 && y.bytes == 60);
    CHECK(y.strides[0] == 3 && y.strides[1] == 1 && y.element_size == 4);
    args.w = -5;
    REFUSED(clgen_flip_shapes(&args, &y, &error), CL_INVALID_VALUE, "negative");
}

static cl_int state_of(cl_event event)
{
    cl_int state;
    CHECK(!clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    return state;
}

static void empty_result(clgen_kernel *flip, cl_command_queue unordered)
{
    const clgen_flip_args args = {.h = 0, .w = 7};
    cl_event gate = clCreateUserEvent(context, NULL), done = NULL;
    CHECK(clgen_flip_enqueue(flip, unordered, &args, 1, &gate, &done, &error) == CL_SUCCESS);
    clFlush(unordered);
    CHECK(state_of(done) > CL_COMPLETE);
    clSetUserEventStatus(gate, CL_COMPLETE);
    CHECK(clWaitForEvents(1, &done) == CL_SUCCESS);
}

/* Three calls are in flight at once, each with two launches through one growing scratch buffer. */
static void shared_scratch(clgen_cache *cache, cl_command_queue unordered)
{
    clgen_relay_args args[3];
    cl_event gate = clCreateUserEvent(context, NULL), done[3];
    clgen_kernel *relay;
    CHECK(clgen_relay_create(&relay, context, device, cache, &error) == CL_SUCCESS);
    for (int i = 0; i < 3; i++) {
        const int n = i == 0 ? 1000 : 50000;
        args[i] = (clgen_relay_args){.x0 = counting(n, i << 20), .y0 = counting(n, 0), .n = n};
        CHECK(!clgen_relay_enqueue(relay, unordered, &args[i], 1, &gate, &done[i], &error));
    }
    clgen_release(relay);
    clSetUserEventStatus(gate, CL_COMPLETE);
    CHECK(clWaitForEvents(3, done) == CL_SUCCESS);
    for (int i = 0; i < 3; i++)
        for (int at = 0; at < args[i].n; at += 997)
            CHECK(word_at(args[i].y0, at) == (i << 20) + args[i].n - 1 - at);
}

int main(int argc, char **argv)
{
    clgen_cache *cache = clgen_cache_open(argc > 1 ? argv[1] : NULL);
    clgen_kernel *flip, *twin;
    open_device();
    cl_command_queue unordered =
        clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);

    REFUSED(clgen_flip_create(&flip, NULL, device, NULL, &error), CL_INVALID_VALUE, "is NULL");
    CHECK(flip == NULL);
    CHECK(clgen_flip_create(&flip, context, device, cache, &error) == CL_SUCCESS);
    CHECK(clgen_flip_twin_create(&twin, context, device, cache, &error) == CL_SUCCESS);
    shared_scratch(cache, unordered);
    clgen_cache_close(cache);

    const clgen_flip_twin_args args = {counting(15, 0), counting(15, 99), 3, 5};
    CHECK(clgen_flip_twin_enqueue(twin, queue, &args, 0, NULL, NULL, &error) == CL_SUCCESS);
    for (cl_uint i = 0; i < 15; i++) CHECK(word_at(args.y0, i) == i % 3 * 5 + i / 3);

    refusals(flip, twin);
    other_memory(flip);
    binding(flip);
    shapes();
    puts(clgen_is_portable(flip) ? "portable" : "tuned");
    empty_result(flip, unordered);
    clgen_release(flip);
    clgen_release(twin);
    clgen_release(NULL);
    return 0;
}
