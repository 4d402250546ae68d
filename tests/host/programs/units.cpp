// The C++ layer, in a program whose headers come from two folders and serve three units.
#include "one/flip.h"
#include "two/relay.h"
#include "one/flip.h"

#include <thread>
#include <type_traits>
#include <vector>

#include "device.h"

extern "C" cl_int flip_in_c(clgen_kernel *kernel, cl_command_queue on, cl_mem x, cl_mem y);
void other_flip(cl_context in, cl_device_id with, cl_command_queue on, cl_mem x, cl_mem y);

using Flip = clgen::Kernel<clgen_flip_args>;
static_assert(!std::is_copy_constructible_v<Flip> && std::is_nothrow_move_constructible_v<Flip>);

int main()
{
    open_device();
    std::vector<Flip> kernels;
    {
        clgen::Cache cache;
        for (int i = 0; i < 4; i++) kernels.push_back(clgen_flip_make(context, device, &cache));
    }
    cl_mem x = counting(1000, 0), y = counting(1000, 0);

    CHECK(flip_in_c(kernels[0].get(), queue, x, y) == CL_SUCCESS && word_at(y, 1) == 5);
    CHECK(!clgen_is_portable(kernels[0].get()));
    other_flip(context, device, queue, x, y);
    CHECK(word_at(y, 1) == 13);
    clgen_relay_make(context, device).enqueue(queue, {x, y, 1000});
    CHECK(word_at(y, 1) == 998);

    try {
        kernels[0].enqueue(queue, {x, y, 1000, 1000});
        CHECK(false);
    } catch (const clgen::Error &error) {
        CHECK(error.code() == CL_INVALID_BUFFER_SIZE && strstr(error.what(), "x0 needs a buffer"));
    }

    // Kernels that share a program can be used at the same time.
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++)
        threads.emplace_back([&, i] {
            cl_mem own = counting(1000, 0);
            for (cl_uint width = 2 + i; width < 8; width++) {
                kernels[i].enqueue(queue, {x, own, 3, width});
                CHECK(word_at(own, 1) == width);
            }
        });
    for (std::thread &thread : threads) thread.join();
}
