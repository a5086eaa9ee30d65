// An OpenCL device, which compiles each kernel on first use with the parameters that suit it.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <map>
#include <stdexcept>
#include <string>

#include "call.h"

namespace tinyblas {
namespace {

void check(cl_int status) {
    if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

// Calls one of OpenCL's constructors, and owns the result.
template <class Object, class Create, class... Arguments>
std::shared_ptr<Object> own(cl_int (*release)(Object*), Create create, Arguments... arguments) {
    cl_int status = CL_SUCCESS;
    Object* object = create(arguments..., &status);
    check(status);
    return {object, release};
}

class OpenClDevice : public Device {
public:
    explicit OpenClDevice(cl_device_id id)
        : id_(id),
          identity_(gpumake_opencl_device(id)),
          context_(own(clReleaseContext, clCreateContext, nullptr, 1, &id, nullptr, nullptr)),
          queue_(own(clReleaseCommandQueue, clCreateCommandQueue, context_.get(), id, 0)) {}

    std::string name() const override { return identity_.name; }

    bool is_processor() const override { return identity_.architecture == std::string("cpu"); }

    bool has_half() const override {
        std::size_t size = 0;
        check(clGetDeviceInfo(id_, CL_DEVICE_EXTENSIONS, 0, nullptr, &size));
        std::string extensions(size, '\0');
        check(clGetDeviceInfo(id_, CL_DEVICE_EXTENSIONS, size, extensions.data(), nullptr));
        return extensions.find("cl_khr_fp16") != std::string::npos;
    }

    void finish() override { check(clFinish(queue_.get())); }

    void launch(const Call& call) override {
        const auto [options, shape] = call.opencl_choice(identity_);
        const cl_kernel kernel = compile(call, options);
        cl_uint index = 0;
        for (const Argument& each : call.arguments) check(clSetKernelArg(kernel, index++, each.bytes, each.value));
        std::size_t global[3];
        for (int axis = 0; axis < 3; axis++) global[axis] = shape.block[axis] * shape.grid[axis];
        check(clEnqueueNDRangeKernel(queue_.get(), kernel, 3, nullptr, global, shape.block, 0, nullptr, nullptr));
    }

private:
    cl_kernel compile(const Call& call, const char* options) {
        auto& kernel = kernels_[{call.function, options}];
        if (!kernel) {
            const char* source = static_cast<const char*>(call.source);
            const auto program = own(clReleaseProgram, clCreateProgramWithSource, context_.get(), 1, &source, nullptr);
            check(clBuildProgram(program.get(), 1, &id_, options, nullptr, nullptr));
            kernel = own(clReleaseKernel, clCreateKernel, program.get(), call.function);
        }
        return kernel.get();
    }

    std::shared_ptr<void> copy_in(const void* values, std::size_t bytes) override {
        const cl_mem_flags flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
        return own(clReleaseMemObject, clCreateBuffer, context_.get(), flags, bytes, const_cast<void*>(values));
    }

    void copy_out(void* values, void* memory, std::size_t bytes) override {
        check(clEnqueueReadBuffer(queue_.get(), static_cast<cl_mem>(memory), CL_TRUE, 0, bytes, values, 0, nullptr, nullptr));
    }

    cl_device_id id_;
    gpumake_device identity_;
    std::shared_ptr<_cl_context> context_;
    std::shared_ptr<_cl_command_queue> queue_;
    std::map<std::pair<std::string, std::string>, std::shared_ptr<_cl_kernel>> kernels_;
};

}  // namespace

std::unique_ptr<Device> Device::opencl() {
    cl_platform_id platform;
    cl_device_id id;
    if (clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS) return nullptr;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, nullptr) != CL_SUCCESS) return nullptr;
    return std::make_unique<OpenClDevice>(id);
}

}  // namespace tinyblas
