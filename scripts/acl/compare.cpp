// Runs clgen's six functions beside ACL's own on random padded and quantised tensors, and compares
// their outputs' shapes and bytes. Arguments: the number of cases, and a seed.
#include "clgen-ops-acl.hpp"

#include <arm_compute/runtime/CL/CLFunctions.h>
#include <arm_compute/runtime/CL/CLTensor.h>

#include <deque>
#include <map>
#include <numeric>
#include <random>

#include "acl_on_pocl.hpp"

using namespace arm_compute;

static std::mt19937 rng;

static int draw(int least, int most)
{
    return least + static_cast<int>(rng() % (most - least + 1));
}

static QuantizationInfo draw_quantisation(DataType type)
{
    const float scales[] = {0.5f, 0.25f, 0.0372f, 0.1f, 1.f};
    if (!is_data_type_quantized(type)) return {};
    return {scales[draw(0, 4)], draw(0, 255) - (type == DataType::QASYMM8 ? 0 : 128)};
}

static TensorInfo draw_info(int rank)
{
    const DataType types[] = {DataType::QASYMM8, DataType::QASYMM8_SIGNED, DataType::S16,
                              DataType::F32};
    const DataType type = types[draw(0, 3)];
    TensorShape shape;
    for (int d = 0; d < rank; d++) shape.set(d, draw(1, d < 2 ? 19 : 5));
    TensorInfo info(shape, 1, type, draw_quantisation(type));
    info.set_data_layout(draw(0, 1) ? DataLayout::NHWC : DataLayout::NCHW);
    return info;
}

// One function's tensors. Both sides make theirs from the same descriptions and the same seed.
struct Side {
    std::deque<CLTensor> inputs, parameters;
    CLTensor output;

    // Padding grows after `configure`, as it does when a graph's later layers are configured.
    std::vector<uint8_t> run(IFunction &function, unsigned seed)
    {
        std::mt19937 own(seed), data(seed);
        const auto prepare = [&](CLTensor &tensor) {
            if (own() % 3)
                tensor.info()->extend_padding(
                    PaddingSize(own() % 3, own() % 9, own() % 3, own() % 5));
            tensor.allocator()->allocate();
            tensor.map();
            memset(tensor.buffer(), 0xA5, tensor.info()->total_size());
            tensor.unmap();
        };
        for (CLTensor &input : inputs) {
            prepare(input);
            const bool is_float = input.info()->data_type() == DataType::F32;
            each_element(input, [&](uint8_t *at, size_t size) {
                const uint32_t bits = data() & (is_float ? 0xBFFFFFFF : 0xFFFFFFFF);
                memcpy(at, &bits, size);
            });
        }
        prepare(output);
        function.run();
        std::vector<uint8_t> bytes;
        each_element(output, [&](uint8_t *at, size_t size) {
            bytes.insert(bytes.end(), at, at + size);
            memset(at, 0xA5, size);
        });
        return bytes;
    }

    bool has_kept_its_padding()
    {
        output.map();
        const uint8_t *start = output.buffer(), *end = start + output.info()->total_size();
        const bool is_kept = std::all_of(start, end, [](uint8_t byte) { return byte == 0xA5; });
        output.unmap();
        return is_kept;
    }

    CLTensor *numbers(const TensorShape &shape, std::vector<int32_t> values)
    {
        CLTensor &tensor = parameters.emplace_back();
        const int32_t *next = values.data();
        tensor.allocator()->init(TensorInfo(shape, 1, DataType::S32));
        tensor.allocator()->allocate();
        each_element(tensor, [&](uint8_t *at, size_t size) { memcpy(at, next++, size); });
        return &tensor;
    }

    template <typename Visit> static void each_element(CLTensor &tensor, Visit visit)
    {
        Window window;
        window.use_tensor_dimensions(tensor.info()->tensor_shape());
        tensor.map();
        execute_window_loop(window, [&](const Coordinates &at) {
            visit(tensor.ptr_to_element(at), tensor.info()->element_size());
        });
        tensor.unmap();
    }
};

// `configure` takes either side's function. An empty `output` is left for it to fill in.
template <typename Theirs, typename Ours, typename Configure>
static const char *compare(const std::vector<TensorInfo> &inputs, const TensorInfo &output,
                           Configure configure)
{
    Side sides[2];
    Theirs theirs;
    Ours ours;
    for (Side &side : sides) {
        for (const TensorInfo &info : inputs) side.inputs.emplace_back().allocator()->init(info);
        side.output.allocator()->init(output);
    }
    if (!configure(theirs, sides[0])) return "refused by ACL";
    if (!configure(ours, sides[1])) return "WRONG: refused by clgen";
    const ITensorInfo &expected = *sides[0].output.info(), &got = *sides[1].output.info();
    if (detail::have_different_dimensions(expected.tensor_shape(), got.tensor_shape(), 0) ||
        expected.data_type() != got.data_type())
        return "WRONG: another shape or type";
    const unsigned seed = rng();
    if (sides[0].run(theirs, seed) != sides[1].run(ours, seed)) return "WRONG: other bytes";
    return sides[1].has_kept_its_padding() ? "equal" : "WRONG: padding written";
}

#define COMPARE(name, ...) compare<arm_compute::name, clgen::name>(__VA_ARGS__)

static const char *permute()
{
    const int rank = draw(2, 4);
    std::vector<unsigned> order(rank);
    PermutationVector perm;
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), rng);
    for (int d = 0; d < rank; d++) perm.set(d, order[d]);
    return COMPARE(CLPermute, {draw_info(rank)}, TensorInfo(), [&](auto &function, Side &side) {
        if (!function.validate(side.inputs[0].info(), side.output.info(), perm)) return false;
        function.configure(&side.inputs[0], &side.output, perm);
        return true;
    });
}

static const char *concatenate()
{
    const size_t axis = draw(0, 3);
    TensorInfo whole = draw_info(4);
    std::vector<TensorInfo> parts;
    TensorShape shape = whole.tensor_shape();
    size_t total = 0;
    for (int count = draw(2, 5); count > 0; count--) {
        total += shape.set(axis, draw(1, 12))[axis];
        parts.emplace_back(whole).set_tensor_shape(shape);
        if (draw(0, 1)) parts.back().set_quantization_info(draw_quantisation(whole.data_type()));
    }
    whole.set_tensor_shape(shape.set(axis, total));
    return COMPARE(CLConcatenateLayer, parts, whole, [&](auto &function, Side &side) {
        std::vector<const ICLTensor *> tensors;
        std::vector<const ITensorInfo *> infos;
        for (CLTensor &input : side.inputs) infos.push_back(tensors.emplace_back(&input)->info());
        if (!function.validate(infos, side.output.info(), axis)) return false;
        function.configure(tensors, &side.output, axis);
        return true;
    });
}

static const char *pad()
{
    const PaddingMode modes[] = {PaddingMode::CONSTANT, PaddingMode::REFLECT,
                                 PaddingMode::SYMMETRIC};
    const PaddingMode mode = modes[draw(0, 2)];
    const TensorInfo input = draw_info(mode == PaddingMode::CONSTANT ? 4 : 3);
    const PixelValue value(draw(0, 9), input.data_type(), input.quantization_info());
    PaddingList padding;
    for (int d = 0, count = draw(1, input.num_dimensions()); d < count; d++) {
        const int most =
            mode == PaddingMode::CONSTANT ? 3 : std::min<int>(input.dimension(d) - 1, 3);
        padding.emplace_back(draw(0, most), draw(0, most));
    }
    return COMPARE(CLPadLayer, {input}, TensorInfo(), [&](auto &function, Side &side) {
        if (!function.validate(side.inputs[0].info(), side.output.info(), padding, value, mode))
            return false;
        function.configure(&side.inputs[0], &side.output, padding, value, mode);
        return true;
    });
}

static const char *strided_slice()
{
    const TensorInfo input = draw_info(draw(1, 4));
    const int rank = input.num_dimensions(), all = (1 << rank) - 1;
    const int begin_mask = draw(0, all) & draw(0, all), end_mask = draw(0, all) & draw(0, all);
    int shrinks = 0;
    Coordinates starts, ends;
    BiStrides strides;
    for (int d = 0; d < rank; d++) {
        const int extent = input.dimension(d), low = draw(0, extent / 2),
                  high = draw(low + 1, extent + 1);
        const bool is_backwards = draw(0, 3) == 0;
        starts.set(d, is_backwards ? high : low - extent * draw(0, 1));
        ends.set(d, is_backwards ? low - extent - 1 : high);
        strides.set(d, draw(1, 3) * (is_backwards ? -1 : 1));
        shrinks |= (!is_backwards && draw(0, 7) == 0) << d;
    }
    return COMPARE(CLStridedSlice, {input}, TensorInfo(), [&](auto &function, Side &side) {
        CLTensor *x = &side.inputs[0], *y = &side.output;
        if (!function.validate(x->info(), y->info(), starts, ends, strides, begin_mask, end_mask,
                               shrinks))
            return false;
        function.configure(x, y, starts, ends, strides, begin_mask, end_mask, shrinks);
        return true;
    });
}

static TensorInfo resized(TensorInfo info, size_t width, size_t height, size_t batch)
{
    const size_t first = info.data_layout() == DataLayout::NHWC;
    TensorShape shape = info.tensor_shape();
    info.set_tensor_shape(shape.set(first, width).set(first + 1, height).set(3, batch));
    return info;
}

static const char *space_to_batch()
{
    const int x = draw(1, 3), y = draw(1, 3), width = draw(3, 7), height = draw(3, 7),
              batch = draw(1, 3);
    const int left = draw(0, 1), right = draw(0, 1), top = draw(0, 1), bottom = draw(0, 1);
    const bool has_tensors = draw(0, 1);
    const TensorInfo output = resized(draw_info(4), width, height, batch * x * y);
    const TensorInfo input =
        resized(output, width * x - left - right, height * y - top - bottom, batch);
    return COMPARE(CLSpaceToBatchLayer, {input}, output, [&](auto &function, Side &side) {
        CLTensor *from = &side.inputs[0], *to = &side.output;
        if (has_tensors) {
            CLTensor *block = side.numbers(TensorShape(2U), {x, y});
            CLTensor *paddings = side.numbers(TensorShape(2U, 2U), {left, right, top, bottom});
            if (!function.validate(from->info(), block->info(), paddings->info(), to->info()))
                return false;
            function.configure(from, block, paddings, to);
        } else {
            const Size2D before(left, top), after(right, bottom);
            if (!function.validate(from->info(), x, y, before, after, to->info())) return false;
            function.configure(from, x, y, before, after, to);
        }
        return true;
    });
}

static const char *batch_to_space()
{
    const int x = draw(1, 3), y = draw(1, 3), width = draw(1, 7), height = draw(1, 7),
              batch = draw(1, 3);
    const bool has_tensor = draw(0, 1);
    const TensorInfo input = resized(draw_info(4), width, height, batch * x * y);
    const TensorInfo output = resized(input, width * x, height * y, batch);
    return COMPARE(CLBatchToSpaceLayer, {input}, output, [&](auto &function, Side &side) {
        CLTensor *from = &side.inputs[0], *to = &side.output;
        if (has_tensor) {
            CLTensor *block = side.numbers(TensorShape(2U), {x, y});
            if (!function.validate(from->info(), block->info(), to->info())) return false;
            function.configure(from, block, to);
        } else {
            if (!function.validate(from->info(), x, y, to->info())) return false;
            function.configure(from, x, y, to);
        }
        return true;
    });
}

int main(int argc, char **argv)
{
    const std::pair<const char *, const char *(*)()> functions[] = {
        {"CLPermute", permute}, {"CLConcatenateLayer", concatenate},
        {"CLPadLayer", pad}, {"CLStridedSlice", strided_slice},
        {"CLSpaceToBatchLayer", space_to_batch}, {"CLBatchToSpaceLayer", batch_to_space}};
    const int count = argc > 1 ? atoi(argv[1]) : 60, first = argc > 2 ? atoi(argv[2]) : 0;
    std::map<std::string, int> outcomes;
    bool is_wrong = false;
    acl_on_pocl();
    CLScheduler::get().default_init();
    for (int seed = first; seed < first + count; seed++) {
        rng.seed(seed);
        const auto &[name, function] = functions[seed % 6];
        const std::string outcome = function();
        printf("%4d %-20s %s\n", seed, name, outcome.c_str());
        fflush(stdout);
        outcomes[outcome]++;
        is_wrong |= outcome[0] == 'W';
    }
    for (const auto &[outcome, cases] : outcomes) printf("%s: %d\n", outcome.c_str(), cases);
    return is_wrong;
}
