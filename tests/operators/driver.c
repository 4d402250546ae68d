/* Runs the operator calls that come on its input, and writes what became of each.
 *
 * In: the number of words, the words, then for each input the size of its data, and the data.
 * Out: the status, the size of a text, the text, and the number of outputs that were written. For
 * each of those, the size of its buffer with the guard bytes, and the buffer. The text is the
 * failure's message, or else the kernels' names. Numbers have 64 bits. */
#include "clgen-ops.h"

#include "calls.inc"
#include "device.h"

enum { GUARD = 256, POISON = 0xA5, MOST_BYTES = 64 << 20 };

static int64_t take_number(void)
{
    int64_t number = -1;
    return fread(&number, sizeof number, 1, stdin) ? number : -1;
}

static void *take(int64_t size)
{
    void *data = malloc((size_t)size + 1);
    CHECK(fread(data, 1, (size_t)size, stdin) == (size_t)size);
    return data;
}

static void give_number(int64_t number) { fwrite(&number, sizeof number, 1, stdout); }

static void give(const void *data, size_t size)
{
    give_number((int64_t)size);
    fwrite(data, 1, size, stdout);
}

/* An input's buffer ends with the tensor's data. An output's lies between guard bytes. */
static cl_mem make_buffer(size_t bytes, const void *data, size_t given, cl_mem *whole)
{
    const size_t size = data ? (given > bytes ? given : bytes) : bytes + 2 * GUARD;
    const cl_buffer_region region = {GUARD, bytes};
    unsigned char *content = memset(malloc(size + 1), data ? ~POISON : POISON, size);
    if (data) memcpy(content, data, given);
    *whole = size ? clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, content, NULL) : NULL;
    free(content);
    if (!bytes) return NULL;
    if (!data) return clCreateSubBuffer(*whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    clRetainMemObject(*whole);
    return *whole;
}

/* Copies between a tensor's image and its bytes, which start at `offset` in a buffer. */
static void copy_image(const clgen_operand *tensor, cl_mem image, cl_mem buffer, size_t offset,
                       int sends)
{
    const size_t origin[3] = {0, 0, 0}, bytes = (size_t)clgen_bytes(tensor);
    void *content = malloc(bytes);
    cl_image_format format;
    cl_image_desc desc;
    CHECK(!clgen_describe_image(tensor, &format, &desc, NULL));
    const size_t region[3] = {desc.image_width, desc.image_height, desc.image_array_size};
    if (sends) {
        CHECK(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, bytes, content, 0, NULL, NULL));
        CHECK(!clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, content, 0, NULL,
                                   NULL));
    } else {
        CHECK(!clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, content, 0, NULL,
                                  NULL));
        CHECK(!clEnqueueWriteBuffer(queue, buffer, CL_TRUE, offset, bytes, content, 0, NULL, NULL));
    }
    free(content);
}

/* Puts an image in the place of a tensor's buffer. Gives the buffer of an image buffer. */
static cl_mem make_image(const clgen_operand *tensor, cl_mem *place, cl_mem whole, size_t offset)
{
    cl_image_format format;
    cl_image_desc desc;
    CHECK(!clgen_describe_image(tensor, &format, &desc, NULL));
    if (desc.image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER)
        desc.buffer = clCreateBuffer(context, 0, (size_t)clgen_bytes(tensor), NULL, NULL);
    clReleaseMemObject(*place);
    CHECK((*place = clCreateImage(context, 0, &format, &desc, NULL, NULL)));
    copy_image(tensor, *place, whole, offset, 1);
    return desc.buffer;
}

static void name_kernels(clgen_plan *plan, const cl_mem *buffers, clgen_error *text)
{
    const clgen_launch *launches;
    int count;
    CHECK(!clgen_launches(plan, buffers, &launches, &count, text));
    text->message[0] = '\0';
    for (int i = 0; i < count && strlen(text->message) < 900; i++) {
        char *end = text->message + strlen(text->message);
        clGetKernelInfo(launches[i].kernel, CL_KERNEL_FUNCTION_NAME, 99, end, NULL);
        strcat(end, " ");
    }
}

/* The functions that need no device must agree with clgen_configure. */
static void check_without_device(const operator_call *call, cl_int status)
{
    static clgen_operand shapes[MOST_OPERANDS];
    const clgen_operand *outputs = call->tensors + call->input_count;
    const cl_int shaped = clgen_output_shapes(&call->op, call->tensors, call->input_count, shapes,
                                              call->output_count, NULL);
    if (status == CL_INVALID_IMAGE_SIZE) status = CL_SUCCESS; /* Only the device knows that. */
    CHECK(status == clgen_validate(&call->op, call->tensors, call->input_count, outputs,
                                   call->output_count, NULL));
    if (status != CL_SUCCESS || (call->op.kind == CLGEN_SPLIT && !call->op.sizes)) return;
    CHECK(shaped == CL_SUCCESS);
    for (int k = 0; k < call->output_count; k++)
        CHECK(!memcmp(shapes[k].shape, outputs[k].shape, 8 * (size_t)outputs[k].rank));
}

static void serve(clgen_library *library, const int64_t *words)
{
    static operator_call call;
    cl_mem buffers[MOST_OPERANDS] = {NULL}, wholes[MOST_OPERANDS] = {NULL};
    cl_mem stores[MOST_OPERANDS] = {NULL};
    clgen_plan *plan = NULL;
    clgen_error text = {""};
    cl_int status = read_call(words, &call, &text);
    const int count = call.input_count + call.output_count;
    if (status == CL_SUCCESS) {
        status = configure_call(library, &call, &plan, &text);
        check_without_device(&call, status);
    }
    int runs = status == CL_SUCCESS;
    for (int k = 0; k < count; k++) runs &= clgen_bytes(&call.tensors[k]) <= MOST_BYTES;
    for (int k = 0; k < count; k++) {
        const int64_t size = k < call.input_count ? take_number() : 0;
        void *data = k < call.input_count ? take(size) : NULL;
        if (runs)
            buffers[k] =
                make_buffer((size_t)clgen_bytes(&call.tensors[k]), data, (size_t)size, &wholes[k]);
        if (buffers[k] && call.tensors[k].storage)
            stores[k] = make_image(&call.tensors[k], &buffers[k], wholes[k], data ? 0 : GUARD);
        free(data);
    }
    if (runs) status = clgen_enqueue(plan, queue, buffers, 0, NULL, NULL, &text);
    if (runs && status == CL_SUCCESS) name_kernels(plan, buffers, &text);
    clgen_plan_release(plan);

    give_number(status);
    give(text.message, strlen(text.message));
    give_number(runs ? call.output_count : 0);
    for (int k = call.input_count; runs && k < count; k++) {
        const size_t size = (size_t)clgen_bytes(&call.tensors[k]) + 2 * GUARD;
        void *content = malloc(size);
        if (buffers[k] && call.tensors[k].storage)
            copy_image(&call.tensors[k], buffers[k], wholes[k], GUARD, 0);
        CHECK(!clEnqueueReadBuffer(queue, wholes[k], CL_TRUE, 0, size, content, 0, NULL, NULL));
        give(content, size);
        free(content);
    }
    for (int k = 0; k < count; k++) {
        if (buffers[k]) clReleaseMemObject(buffers[k]);
        if (stores[k]) clReleaseMemObject(stores[k]);
        if (wholes[k]) clReleaseMemObject(wholes[k]);
    }
    fflush(stdout);
}

int main(void)
{
    clgen_library *library;
    open_device();
    CHECK(!clgen_library_open(&library, context, device, NULL, NULL));
    for (int64_t count; (count = take_number()) > 0;) {
        int64_t *words = take(8 * count);
        serve(library, words);
        free(words);
    }
    clgen_library_close(library);
    return 0;
}
