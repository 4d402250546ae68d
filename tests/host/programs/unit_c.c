/* Uses a kernel that another translation unit created. */
#include "one/flip.h"

cl_int flip_in_c(clgen_kernel *kernel, cl_command_queue on, cl_mem x, cl_mem y)
{
    const clgen_flip_args args = {.x0 = x, .y0 = y, .h = 3, .w = 5};
    return clgen_flip_enqueue(kernel, on, &args, 0, NULL, NULL, NULL);
}
