/* Stands in front of the OpenCL loader: PoCL's device says that it is a GPU in exclusive mode.
 *
 * A second context is refused. Contexts, compiles and launches are logged, and a compile with
 * `-DMODE=2` crashes. Every other function is the loader's, which this library links to. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#define REAL(name) ((__typeof__(&name))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

static atomic_int compiling;

static void note(const char *event) {
    FILE *log = fopen("driver.log", "a");
    fprintf(log, "%s\n", event);
    fclose(log);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *written) {
    const cl_int status = REAL(clGetDeviceInfo)(device, name, size, value, written);
    if (name == CL_DEVICE_TYPE && value) *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    return status;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *status) {
    if (flock(open("context.lock", O_CREAT | O_RDWR | O_CLOEXEC, 0600), LOCK_EX | LOCK_NB)) {
        note("second context");
        *status = CL_DEVICE_NOT_AVAILABLE;
        return NULL;
    }
    note("context");
    return REAL(clCreateContext)(properties, count, devices, notify, data, status);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void (*notify)(cl_program, void *), void *data) {
    if (strstr(options, "-DMODE=2")) abort();
    if (*options) note("compile");
    compiling++;
    const cl_int status = REAL(clBuildProgram)(program, count, devices, options, notify, data);
    compiling--;
    return status;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint waits, const cl_event *wait_for,
                              cl_event *event) {
    note(compiling ? "launch during a compile" : "launch");
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, axes, offset, global, local, waits, wait_for, event);
}
