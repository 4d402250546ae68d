// As much of the Arm Compute Library as acl_adapter.cpp needs to run. Debian builds the real one
// only for Arm.
#pragma once
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace opened {
#include "../device.h"
}

namespace arm_compute {

enum class DataType {
    U8, S8, QASYMM8, QASYMM8_SIGNED, QSYMM8, QSYMM8_PER_CHANNEL,
    U16, S16, QASYMM16, QSYMM16, F16, BFLOAT16, U32, S32, F32, U64, S64, F64
};

enum class ErrorCode { OK, RUNTIME_ERROR };

struct Status {
    Status(ErrorCode its_code = ErrorCode::OK, std::string its_text = "")
        : code(its_code), text(its_text) {}
    explicit operator bool() const { return code == ErrorCode::OK; }
    std::string error_description() const { return text; }
    ErrorCode code;
    std::string text;
};

struct QuantizationInfo {
    struct Uniform { int32_t offset; };
    QuantizationInfo() = default;
    QuantizationInfo(float step, int offset) : scales{step}, zero{offset} {}
    const std::vector<float> &scale() const { return scales; }
    Uniform uniform() const { return zero; }
    std::vector<float> scales;
    Uniform zero{0};
};

struct TensorShape {
    template <typename... Extents> TensorShape(Extents... given) : extents{given...} {}
    std::vector<size_t> extents;
};

struct ITensorInfo {
    ITensorInfo() = default;
    ITensorInfo(TensorShape its_shape, size_t, DataType its_type, QuantizationInfo its_quantisation)
        : shape(its_shape), type(its_type), quantisation(its_quantisation) {}
    size_t element_size() const { return type < DataType::U16 ? 1 : type < DataType::U32 ? 2 : 4; }
    size_t num_dimensions() const { return shape.extents.size(); }
    size_t dimension(size_t i) const { return i < num_dimensions() ? shape.extents[i] : 0; }
    size_t offset_first_element_in_bytes() const { return 0; }
    size_t total_size() const { return num_dimensions() ? strides_in_bytes().back() : 0; }
    DataType data_type() const { return type; }
    QuantizationInfo quantization_info() const { return quantisation; }
    std::vector<size_t> strides_in_bytes() const
    {
        std::vector<size_t> strides{element_size()};
        for (size_t extent : shape.extents) strides.push_back(strides.back() * extent);
        return strides;
    }
    TensorShape shape;
    DataType type = DataType::U8;
    QuantizationInfo quantisation;
};
using TensorInfo = ITensorInfo;

template <typename T> struct Handle {
    T get() const { return value; }
    T value;
};

struct ICLTensor {
    const ITensorInfo *info() const { return &described; }
    Handle<cl_mem> cl_buffer() const { return {memory}; }
    ICLTensor *allocator() { return this; }
    void init(const TensorInfo &given) { described = given; }
    void allocate() { memory = clCreateBuffer(opened::context, 0, described.total_size(), NULL, NULL); }
    void map() { mapped = clEnqueueMapBuffer(opened::queue, memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, described.total_size(), 0, NULL, NULL, NULL); }
    void unmap() { clEnqueueUnmapMemObject(opened::queue, memory, mapped, 0, NULL, NULL); }
    uint8_t *buffer() const { return static_cast<uint8_t *>(mapped); }
    ITensorInfo described;
    cl_mem memory = nullptr;
    void *mapped = nullptr;
};
using CLTensor = ICLTensor;

struct CLScheduler {
    static CLScheduler &get() { static CLScheduler only; return only; }
    void default_init() { opened::open_device(); }
    Handle<cl_context> context() const { return {opened::context}; }
    Handle<cl_command_queue> queue() const { return {opened::queue}; }
};

struct IFunction {
    virtual ~IFunction() = default;
    virtual void run() = 0;
};

} // namespace arm_compute
