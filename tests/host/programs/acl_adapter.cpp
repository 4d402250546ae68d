// The ACL adapter, on the real library or on acl_stand_in. With an argument, it makes a bad run.
#include "clgen-acl.hpp"
#include "copy_8.h"
#include "join.h"
#include "margin.h"
#include "real.h"
#include "space_to_batch_8.h"

#include <arm_compute/runtime/CL/CLTensor.h>

using namespace arm_compute;
using Bytes = std::vector<uint8_t>;

#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

struct Filled : CLTensor {
    Filled(TensorShape shape, DataType type, QuantizationInfo quantisation, Bytes data = {})
    {
        allocator()->init(TensorInfo(shape, 1, type, quantisation));
        if (info()->total_size() > 0) allocator()->allocate();
        if (data.empty()) return;
        map();
        std::copy(data.begin(), data.end(), buffer());
        unmap();
    }

    template <typename T = uint8_t> std::vector<T> read()
    {
        std::vector<T> data(info()->total_size() / sizeof(T));
        map();
        memcpy(data.data(), buffer(), info()->total_size());
        unmap();
        return data;
    }
};

static clgen::Cache programs;
static const DataType U = DataType::QASYMM8, S = DataType::QASYMM8_SIGNED;

template <typename Make, typename... Args>
static void runs(Make make, clgen::AclTensors tensors, Args... args)
{
    clgen::AclFunction function(make, tensors, {args...}, &programs);
    EXPECT(bool(function.validate()));
    function.run();
    EXPECT(!clgen_is_portable(function.get()));
}

template <typename Make, typename... Args>
static bool refuses(const char *word, Make make, clgen::AclTensors tensors, Args... args)
{
    const Status status = clgen::AclFunction(make, tensors, {args...}, &programs).validate();
    return !status && status.error_description().find(word) != std::string::npos;
}

static void padding()
{
    clgen_space_to_batch_8_args args{};
    args.block_h = args.block_w = args.left = 1;
    Filled x(TensorShape(1u, 2u), U, {0.5f, 128}, {1, 2}), y(TensorShape(1u, 3u), U, {0.5f, 128});
    runs(clgen_space_to_batch_8_make, {&x, &y}, args);
    EXPECT(y.read() == Bytes({128, 1, 2}));

    Filled a(TensorShape(1u, 2u), S, {0.5f, -5}, {1, 2}), b(TensorShape(1u, 3u), S, {0.5f, -5});
    runs(clgen_space_to_batch_8_make, {&a, &b}, args);
    EXPECT(b.read() == Bytes({251, 1, 2}));

    args.fill = 7;
    runs(clgen_space_to_batch_8_make, {&x, &y}, args);
    EXPECT(y.read() == Bytes({7, 1, 2}));

    // This kernel's spec has no zero point.
    EXPECT(refuses("zero point 128", clgen_margin_make, {&x, &y}));
}

static void copying()
{
    const TensorShape three(3u);
    Filled x(three, U, {0.5f, 3}, {1, 2, 3}), same(three, U, {0.5f, 3});
    Filled finer(three, U, {0.25f, 3}), shifted(three, U, {0.5f, 4}), with_sign(three, S, {0.5f, 3});
    for (Filled *other : {&finer, &shifted, &with_sign})
        EXPECT(refuses("requantise", clgen_copy_8_make, {&x, other}));
    runs(clgen_copy_8_make, {&x, &same});
    EXPECT(same.read() == x.read());

    Filled none({}, U, {0.5f, 3}), nothing({}, U, {0.5f, 3}), one(TensorShape(1u), U, {0.5f, 3}, {9});
    runs(clgen_copy_8_make, {&none, &nothing});
    EXPECT(refuses("shape", clgen_copy_8_make, {&none, &one}));
    EXPECT(refuses("shape", clgen_copy_8_make, {&one, &none}));
    EXPECT(refuses("one tensor for each", clgen_copy_8_make, {&one}));
}

static void converting()
{
    const TensorShape two(2u);
    Filled x(two, U, {0.5f, 10}, {12, 20}), part(two, U, {2.0f, 0}, {1, 3});
    Filled whole(TensorShape(4u), U, {0.5f, 10}), off(TensorShape(4u), U, {0.5f, 0});
    runs(clgen_join_make, {&x, &part, &whole});
    EXPECT(whole.read() == Bytes({12, 20, 14, 22}));
    EXPECT(refuses("requantise", clgen_join_make, {&x, &part, &off}));

    // This kernel's scale is fixed at 0.5, and its zero point is a symbol.
    Filled y(two, DataType::F32, {}), with_sign(two, S, {0.5f, 10}), words(two, DataType::S32, {});
    runs(clgen_real_make, {&x, &y});
    EXPECT(y.read<float>() == std::vector<float>({1, 5}));
    EXPECT(refuses("scale 2", clgen_real_make, {&part, &y}));
    EXPECT(refuses("uint8", clgen_real_make, {&with_sign, &y}));
    EXPECT(refuses("float32", clgen_real_make, {&x, &words}));
    clgen_real_args args{};
    args.z = 11;
    EXPECT(refuses("zero point 10", clgen_real_make, {&x, &y}, args));
}

int main(int argc, char **)
{
    CLScheduler::get().default_init();
    if (argc > 1) {
        Filled x(TensorShape(3u), U, {0.5f, 3}), y(TensorShape(3u), U, {0.25f, 3});
        clgen::AclFunction(clgen_copy_8_make, {&x, &y}).run();
    }
    padding();
    copying();
    converting();
    programs = clgen::Cache();
}
