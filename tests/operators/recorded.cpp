// The C++ layer on the recording OpenCL: a concat in two launches, a blob, and an empty result.
#include "clgen-ops.h"

#include "device.h"

static clgen_operand rows(int64_t count, int64_t length)
{
    const int64_t shape[] = {count, length};
    clgen_operand tensor;
    CHECK(!clgen_dense(&tensor, CLGEN_FLOAT32, 2, shape, nullptr));
    return tensor;
}

int main()
{
    open_device();
    clReleaseCommandQueue(queue);
    queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr);
    cl_mem x = clCreateBuffer(context, 0, 36, nullptr, nullptr);
    cl_mem y = clCreateBuffer(context, 0, 216, nullptr, nullptr);
    cl_event start = clCreateUserEvent(context, nullptr), done;

    clgen_operator concat{};
    concat.kind = CLGEN_CONCAT;
    concat.axis = -1;
    const clgen::Operands parts(6, rows(3, 3));
    clgen::Library library;
    clgen::Plan plan;
    CHECK(library.open(context, device).ok());
    const clgen::Status refused = plan.configure(library, concat, parts, {rows(3, 17)});
    CHECK(refused.code() == CL_INVALID_VALUE && strstr(refused.message(), "must be 18"));
    for (int i = 0; i < 2; i++) CHECK(plan.configure(library, concat, parts, {rows(3, 18)}).ok());
    puts("configured twice");

    const std::vector<unsigned char> blob = library.save();
    CHECK(library.open(context, device).ok());
    CHECK(!plan.enqueue(queue, {x, y}).ok());
    CHECK(plan.enqueue(queue, {x, x, x, x, x, x, y}, 1, &start, &done).ok());
    clReleaseEvent(done);
    const char *reason = clgen_plan_portable_reason(plan.get());
    printf("reason %s\n", reason ? reason : "none");

    library.load(blob.data(), blob.size());
    CHECK(plan.configure(library, concat, parts, {rows(3, 18)}).ok());

    CHECK(plan.configure(library, concat, {rows(0, 3)}, {rows(0, 3)}).ok());
    CHECK(plan.enqueue(queue, {nullptr, nullptr}).ok());
    CHECK(plan.enqueue(queue, {nullptr, nullptr}, 1, &start, &done).ok());

    clReleaseEvent(done);
    clReleaseEvent(start);
    clReleaseMemObject(x);
    clReleaseMemObject(y);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
