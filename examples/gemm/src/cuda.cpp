// A CUDA device, which loads each kernel from the fatbin that the build embedded.
#include <cuda_runtime_api.h>

#include <map>
#include <stdexcept>

#include "call.h"

namespace tinyblas {
namespace {

void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

dim3 dimensions(const std::size_t (&lengths)[3]) { return dim3(lengths[0], lengths[1], lengths[2]); }

class CudaDevice : public Device {
public:
    ~CudaDevice() override {
        for (const auto& [fatbin, loaded] : kernels_) cudaLibraryUnload(loaded.library);
    }

    std::string name() const override {
        cudaDeviceProp properties;
        check(cudaGetDeviceProperties(&properties, 0));
        return properties.name;
    }

    bool is_processor() const override { return false; }

    bool has_half() const override { return true; }

    void finish() override { check(cudaDeviceSynchronize()); }

    void launch(const Call& call) override {
        const Loaded& loaded = load(call);
        const gpumake_launch shape = call.cuda_launch(loaded.ptx_version);
        std::vector<void*> arguments;
        for (const Argument& each : call.arguments) arguments.push_back(const_cast<void*>(each.value));
        check(cudaLaunchKernel(loaded.kernel, dimensions(shape.grid), dimensions(shape.block),
                               arguments.data(), shape.shared_bytes, nullptr));
    }

private:
    struct Loaded {
        cudaLibrary_t library;
        cudaKernel_t kernel;
        // Tells which architecture's code the driver chose, and so which parameters it has.
        int ptx_version;
    };

    const Loaded& load(const Call& call) {
        if (const auto known = kernels_.find(call.fatbin); known != kernels_.end()) return known->second;
        Loaded loaded;
        cudaFuncAttributes attributes;
        check(cudaLibraryLoadData(&loaded.library, call.fatbin, nullptr, nullptr, 0, nullptr, nullptr, 0));
        check(cudaLibraryGetKernel(&loaded.kernel, loaded.library, call.function));
        check(cudaFuncGetAttributes(&attributes, loaded.kernel));
        loaded.ptx_version = attributes.ptxVersion;
        return kernels_[call.fatbin] = loaded;
    }

    std::shared_ptr<void> copy_in(const void* values, std::size_t bytes) override {
        void* address = nullptr;
        check(cudaMalloc(&address, bytes));
        const std::shared_ptr<void> memory(address, cudaFree);
        check(cudaMemcpy(address, values, bytes, cudaMemcpyHostToDevice));
        return memory;
    }

    void copy_out(void* values, void* memory, std::size_t bytes) override {
        check(cudaMemcpy(values, memory, bytes, cudaMemcpyDeviceToHost));
    }

    std::map<const void*, Loaded> kernels_;
};

}  // namespace

std::unique_ptr<Device> Device::cuda() {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) return nullptr;
    return std::make_unique<CudaDevice>();
}

}  // namespace tinyblas
