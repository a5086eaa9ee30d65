#include "launch.h"

#include <CL/cl.h>

#include <cstdio>

namespace {

void check(cl_int status) {
  if (status != CL_SUCCESS) throw status;
}

// Owns what `create` makes of its arguments.
template <typename Handle, cl_int (*release)(Handle)>
struct Owned {
  template <typename Create, typename... Arguments>
  explicit Owned(Create create, Arguments... arguments) {
    cl_int status;
    handle = create(arguments..., &status);
    check(status);
  }
  Owned(const Owned&) = delete;
  ~Owned() { release(handle); }
  Handle handle;
};

cl_device_id first_device() {
  cl_platform_id platform;
  cl_device_id device;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  return device;
}

void run(const char* source, bool is_double, size_t count, double alpha, void* result, void* input) {
  const cl_device_id device = first_device();
  const Owned<cl_context, clReleaseContext> context(clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  const Owned<cl_command_queue, clReleaseCommandQueue> queue(clCreateCommandQueue, context.handle, device, 0);
  const Owned<cl_program, clReleaseProgram> program(clCreateProgramWithSource, context.handle, 1, &source, nullptr);
  const char* options = is_double ? "-DPRECISION=64" : "-DPRECISION=32";
  check(clBuildProgram(program.handle, 1, &device, options, nullptr, nullptr));
  const Owned<cl_kernel, clReleaseKernel> kernel(clCreateKernel, program.handle, "routine");

  const size_t width = is_double ? sizeof(double) : sizeof(float), bytes = count * width;
  using Buffer = Owned<cl_mem, clReleaseMemObject>;
  const Buffer out(clCreateBuffer, context.handle, CL_MEM_COPY_HOST_PTR, bytes, result);
  const Buffer in(clCreateBuffer, context.handle, input ? CL_MEM_COPY_HOST_PTR : 0, bytes, input);
  const float narrow = alpha;
  check(clSetKernelArg(kernel.handle, 0, width, is_double ? static_cast<const void*>(&alpha) : &narrow));
  check(clSetKernelArg(kernel.handle, 1, sizeof(cl_mem), &out.handle));
  if (input) check(clSetKernelArg(kernel.handle, 2, sizeof(cl_mem), &in.handle));
  check(clEnqueueNDRangeKernel(queue.handle, kernel.handle, 1, nullptr, &count, nullptr, 0, nullptr, nullptr));
  check(clEnqueueReadBuffer(queue.handle, out.handle, CL_TRUE, 0, bytes, result, 0, nullptr, nullptr));
}

}  // namespace

int launch(const unsigned char* source, int precision, size_t count, double alpha, void* result,
           const void* input) try {
#ifdef VERBOSE
  std::fprintf(stderr, "miniblas: %zu elements of %d bits\n", count, precision);
#endif
  run(reinterpret_cast<const char*>(source), precision == 64, count, alpha, result, const_cast<void*>(input));
  return CL_SUCCESS;
} catch (const cl_int status) {
  return status;
}
