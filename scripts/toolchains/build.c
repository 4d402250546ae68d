/* Builds OpenCL sources on the first device, so that its compiler prints its statistics.
 *
 *     build FILE OPTIONS [FILE OPTIONS]...
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

static void print_private_memory(cl_program program, cl_device_id device)
{
    cl_kernel kernels[256];
    cl_uint count = 0;
    clCreateKernelsInProgram(program, 256, kernels, &count);
    for (cl_uint i = 0; i < count; i++) {
        char name[512];
        cl_ulong bytes = 0;
        clGetKernelInfo(kernels[i], CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
        clGetKernelWorkGroupInfo(kernels[i], device, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof bytes,
                                 &bytes, NULL);
        printf("kernel %s has %llu private bytes\n", name, (unsigned long long)bytes);
        clReleaseKernel(kernels[i]);
    }
}

int main(int argc, char **argv)
{
    static char text[1 << 22];
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) {
        puts("no device");
        return 1;
    }
    const cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 1; i + 1 < argc; i += 2) {
        FILE *file = fopen(argv[i], "rb");
        if (!file) return 1;
        const size_t size = fread(text, 1, sizeof text, file);
        const char *source = text;
        fclose(file);
        const cl_program program = clCreateProgramWithSource(context, 1, &source, &size, NULL);
        if (clBuildProgram(program, 1, &device, argv[i + 1], NULL, NULL)) {
            clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL);
            printf("%s\n", text);
        }
        print_private_memory(program, device);
        printf("\nend of %s\n", argv[i]);
        clReleaseProgram(program);
    }
    return 0;
}
