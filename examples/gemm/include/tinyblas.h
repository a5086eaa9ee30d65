// A few BLAS routines for CUDA and OpenCL devices. Failures throw std::runtime_error.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace tinyblas {

// The bits of an IEEE 754 half-precision number.
struct Half {
    std::uint16_t bits;
};

// An array on a device. Copies share it.
template <class Number>
struct Array {
    std::shared_ptr<void> memory;
    std::size_t length;
};

struct Call;

// A device, with one queue in which the routines run in order.
class Device {
public:
    // The first CUDA device, or null.
    static std::unique_ptr<Device> cuda();
    // The first device of the first OpenCL platform, or null.
    static std::unique_ptr<Device> opencl();

    virtual ~Device() = default;
    virtual std::string name() const = 0;
    virtual bool is_processor() const = 0;
    virtual bool has_half() const = 0;
    // Waits for all that has been queued.
    virtual void finish() = 0;
    virtual void launch(const Call& call) = 0;

    template <class Number>
    Array<Number> upload(const std::vector<Number>& values) {
        return {copy_in(values.data(), values.size() * sizeof(Number)), values.size()};
    }

    template <class Number>
    std::vector<Number> download(const Array<Number>& array) {
        std::vector<Number> values(array.length);
        copy_out(values.data(), array.memory.get(), array.length * sizeof(Number));
        return values;
    }

private:
    virtual std::shared_ptr<void> copy_in(const void* values, std::size_t bytes) = 0;
    virtual void copy_out(void* values, void* memory, std::size_t bytes) = 0;
};

// C = alpha A B + beta C, with row-major A of m x k and B of k x n. For float and double.
template <class Number>
void gemm(Device& device, int m, int n, int k, Number alpha, const Array<Number>& a,
          const Array<Number>& b, Number beta, Array<Number>& c);

// B = the transpose of row-major A, which is m x n. For float and double.
template <class Number>
void transpose(Device& device, int m, int n, const Array<Number>& a, Array<Number>& b);

// y += alpha x. For Half, float, double, and complex float and double.
template <class Number>
void axpy(Device& device, int n, Number alpha, const Array<Number>& x, Array<Number>& y);

}  // namespace tinyblas
