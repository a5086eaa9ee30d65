// Sorts pairs with rocPRIM, as a library's back end for AMD's GPUs would.
#include <hip/hip_runtime.h>

#include <rocprim/device/device_radix_sort.hpp>

struct Options {
    hipStream_t stream;
    unsigned first_bit = 0;
};

template <class Key, class Value>
hipError_t sort(void* space, size_t& bytes, Key* keys, Value* values, unsigned count, Options options) {
    return rocprim::radix_sort_pairs(space, bytes, keys, keys + count, values, values + count, count,
                                     options.first_bit, 8 * sizeof(Key), options.stream);
}

template hipError_t sort(void*, size_t&, float*, int*, unsigned, Options);
template hipError_t sort(void*, size_t&, long*, long*, unsigned, Options);

__global__ void number(int* values) { values[threadIdx.x] = threadIdx.x; }
