/* The ACL helper with the library's kernels, on padded tensors and sub-tensors. */
#include "clgen-acl.h"
#include "nhwc_to_nchw_32.h"
#include "space_to_batch_32.h"

#include "device.h"

enum { WORDS = 4096, UNTOUCHED = 1 << 20 };

static clgen_error error;

static size_t place(const clgen_acl_tensor *tensor, size_t x, size_t y, size_t z, size_t w)
{
    const size_t *strides = tensor->strides_in_bytes;
    const size_t inside = x * strides[0] + y * strides[1] + z * strides[2] + w * strides[3];
    return (tensor->offset_first_element_in_bytes + inside) / 4;
}

static size_t words_written(cl_mem buffer)
{
    size_t count = 0;
    static cl_uint words[WORDS];
    CHECK(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
    for (size_t i = 0; i < WORDS; i++) count += words[i] != UNTOUCHED + i;
    return count;
}

static void orders(void)
{
    const int to_nchw[4] = {0, 3, 1, 2}, acl[4] = {1, 2, 0, 3};
    int converted[4], odd[3] = {1, 2, 0};
    clgen_acl_permutation(to_nchw, 4, converted);
    CHECK(memcmp(converted, acl, sizeof acl) == 0);
    clgen_acl_permutation(converted, 4, converted);
    CHECK(memcmp(converted, to_nchw, sizeof acl) == 0);
    clgen_acl_permutation(odd, 3, odd);
    CHECK(odd[0] == 2 && odd[1] == 0 && odd[2] == 1);
    CHECK(clgen_acl_axis(3, 4) == 0 && clgen_acl_axis(0, 4) == 3 && clgen_acl_axis(-1, 4) == 0);
}

/* The input is C=3, W=5, H=4 with padding on all sides and its batch of 1 dropped. The output is
 * channels 2 to 4 of a padded parent. */
static void permute(const clgen_acl_tensor *x)
{
    clgen_acl_tensor y = {counting(WORDS, UNTOUCHED), 4, 3, {5, 4, 3}, {4, 28, 140}, 4 + 2 * 140};
    clgen_nhwc_to_nchw_32_args args = {0};
    clgen_tensor tensors[2];
    clgen_kernel *kernel;
    CHECK(!clgen_nhwc_to_nchw_32_create(&kernel, context, device, NULL, &error));
    CHECK(!clgen_from_acl(x, &tensors[0], &error) && !clgen_from_acl(&y, &tensors[1], &error));
    CHECK(tensors[1].bytes == 4 * (int64_t)place(&y, 5, 3, 2, 0));
    CHECK(!clgen_nhwc_to_nchw_32_bind(kernel, &args, tensors, &error));
    CHECK(args.n == 1 && args.h == 4 && args.w == 5 && args.c == 3 && args.y_offset == 71);
    CHECK(!clgen_nhwc_to_nchw_32_enqueue(kernel, queue, &args, 0, NULL, NULL, &error));
    for (size_t i = 0; i < 60; i++) {
        const size_t c = i % 3, w = i / 3 % 5, h = i / 15;
        CHECK(word_at(y.buffer, place(&y, w, h, c, 0)) == place(x, c, w, h, 0));
    }
    CHECK(words_written(y.buffer) == 60);

    y.shape[1] = 3;
    CHECK(!clgen_from_acl(&y, &tensors[1], &error));
    CHECK(clgen_nhwc_to_nchw_32_bind(kernel, &args, tensors, &error) == CL_INVALID_VALUE);
    CHECK(strstr(error.message, "y must have shape [1, 3, 4, 5]"));
    y.strides_in_bytes[1] = 30;
    CHECK(clgen_from_acl(&y, &tensors[1], &error) == CL_INVALID_VALUE);
    CHECK(strstr(error.message, "multiples of the element size"));
    y.strides_in_bytes[1] = SIZE_MAX - 3;
    CHECK(clgen_from_acl(&y, &tensors[1], &error) == CL_INVALID_VALUE);
    CHECK(!clgen_is_portable(kernel));
    clgen_release(kernel);
}

static void space_to_batch(const clgen_acl_tensor *x)
{
    clgen_space_to_batch_32_args args = {.n = 1, .h = 4, .w = 5, .c = 3, .fill = 0xFFFFFFFE,
                                         .block_h = 2, .block_w = 3, .left = 1};
    const clgen_acl_tensor y = {
        counting(WORDS, UNTOUCHED), 4, 4, {3, 2, 2, 6}, {4, 20, 60, 120}, 24};
    clgen_tensor tensors[2];
    clgen_kernel *kernel;
    /* The shape is known before the strides are. */
    CHECK(!clgen_space_to_batch_32_shapes(&args, tensors, &error));
    CHECK(tensors[0].shape[0] == 6 && tensors[0].shape[1] == 2 && tensors[0].shape[2] == 2);

    CHECK(!clgen_space_to_batch_32_create(&kernel, context, device, NULL, &error));
    CHECK(!clgen_from_acl(x, &tensors[0], &error) && !clgen_from_acl(&y, &tensors[1], &error));
    CHECK(!clgen_space_to_batch_32_bind(kernel, &args, tensors, &error));
    CHECK(!clgen_space_to_batch_32_enqueue(kernel, queue, &args, 0, NULL, NULL, &error));
    for (size_t i = 0; i < 72; i++) {
        const size_t c = i % 3, w = i / 3 % 2, h = i / 6 % 2, n = i / 12, column = 3 * w + n % 3;
        const size_t expected = column == 0 ? 0xFFFFFFFE : place(x, c, column - 1, 2 * h + n / 3, 0);
        CHECK(word_at(y.buffer, place(&y, c, w, h, n)) == expected);
    }
    CHECK(words_written(y.buffer) == 72);
    CHECK(!clgen_is_portable(kernel));
    clgen_release(kernel);
}

static void no_dimensions(cl_mem buffer)
{
    const clgen_acl_tensor scalar = {buffer, 4, 0, {1}, {0}, 0}, empty = {NULL, 4, 0, {0}, {0}, 0};
    const clgen_acl_tensor either = {buffer, 4, 0, {0}, {0}, 0};
    clgen_tensor view;
    CHECK(!clgen_from_acl(&scalar, &view, &error) && view.rank == 0 && view.bytes == 4);
    CHECK(!clgen_from_acl(&empty, &view, &error) && view.shape[0] == 0 && view.bytes == 0);
    CHECK(clgen_from_acl(&either, &view, &error) == CL_INVALID_VALUE);
}

int main(void)
{
    open_device();
    const clgen_acl_tensor x = {counting(WORDS, 0), 4, 3, {3, 5, 4}, {4, 24, 192}, 24 + 4};
    orders();
    no_dimensions(x.buffer);
    permute(&x);
    space_to_batch(&x);
    return 0;
}
