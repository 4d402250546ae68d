// Another kernel with the same name, from the other folder.
#include "two/flip.h"

void other_flip(cl_context in, cl_device_id with, cl_command_queue on, cl_mem x, cl_mem y)
{
    clgen_flip_make(in, with).enqueue(on, {x, y});
}
