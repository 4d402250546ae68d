/* Creates the kernel `flip` with OpenCL loaded at run time. Arguments: TABLE [BLOB]. With "own" or
 * "short" as TABLE, the functions come from this program's table. BLOB is read, and then written. */
#include "flip.h"

/* A runtime may have names of its own for OpenCL's functions. */
#if defined(clCreateBuffer) || defined(clGetEventInfo)
#error "the header has left its macros behind"
#endif

int main(int argc, char **argv)
{
    static char blob[1 << 20];
    clgen_error error = {""};
    clgen_opencl own;
    clgen_kernel *kernel;
    cl_device_id device = NULL;
    cl_context context = NULL;
    if (strcmp(argv[1], "system") != 0) {
        clgenrt_read_library(dlopen(getenv("OWN"), RTLD_NOW), &own);
        own.GetEventInfo = NULL;
        if (strcmp(argv[1], "short") == 0) own.CreateKernel = NULL;
        if (clgen_use_opencl(&own, &error)) puts(error.message);
    }
    const clgen_opencl *cl = clgen_load_opencl(NULL);
    if (cl) {
        cl->GetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
        context = cl->CreateContext(NULL, 1, &device, NULL, NULL, NULL);
    }

    clgen_cache *cache = clgen_cache_open(NULL);
    FILE *file = argc > 2 ? fopen(argv[2], "rb") : NULL;
    if (file) clgen_cache_load(cache, blob, fread(blob, 1, sizeof blob, file));
    const cl_int status = clgen_flip_create(&kernel, context, device, cache, &error);
    printf("%d %s\n", status, status ? error.message : "ok");
    if (file) {
        const size_t size = clgen_cache_save(cache, NULL, 0);
        file = freopen(argv[2], "wb", file);
        fwrite(blob, 1, clgen_cache_save(cache, blob, size), file);
        fclose(file);
    }
    clgen_release(kernel);
    clgen_cache_close(cache);
    return 0;
}
