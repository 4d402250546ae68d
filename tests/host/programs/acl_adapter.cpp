// Only compiled: Debian builds the library itself for Arm alone.
#include "clgen-acl.hpp"
#include "nhwc_to_nchw_8.h"
#include "space_to_batch_8.h"

#include <arm_compute/runtime/CL/CLSubTensor.h>
#include <arm_compute/runtime/CL/CLTensor.h>

std::unique_ptr<arm_compute::IFunction> layers(arm_compute::CLTensor &x, arm_compute::CLSubTensor &y)
{
    clgen::AclFunction permute(clgen_nhwc_to_nchw_8_make, {&x, &y});
    permute.run();

    clgen::Cache cache;
    clgen_space_to_batch_8_args args{};
    args.block_h = args.block_w = 2;
    using Function = clgen::AclFunction<clgen_space_to_batch_8_args>;
    return std::unique_ptr<Function>(
        new Function(clgen_space_to_batch_8_make, {&x, &y}, args, &cache));
}
