// Runs the matrix products in a cubin of candle's quantized.cu, and prints a hash of each result.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>

static void check(cudaError_t error) {
    if (error != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
        std::exit(1);
    }
}

int main(int, char** arguments) {
    int side = 512;
    // No byte is large enough to make a half infinite or a NaN.
    std::string input(1 << 20, 0), result(side * side * sizeof(float), 0);
    std::minstd_rand chance;
    for (char& byte : input) byte = chance() % 64;
    void *operand, *product;
    check(cudaMalloc(&operand, input.size()));
    check(cudaMalloc(&product, result.size()));
    check(cudaMemcpy(operand, input.data(), input.size(), cudaMemcpyDefault));
    cudaLibrary_t library;
    check(cudaLibraryLoadFromFile(&library, arguments[1], {}, {}, 0, {}, {}, 0));
    for (std::string type : {"q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q2_K", "q4_K", "q6_K"}) {
        cudaKernel_t kernel;
        check(cudaLibraryGetKernel(&kernel, library, ("mul_mat_" + type).c_str()));
        check(cudaMemset(product, 0, result.size()));
        void* parameters[] = {&operand, &operand, &product, &side, &side, &side, &side, &side};
        check(cudaLaunchKernel((const void*)kernel, {4, 4}, {32, 4}, parameters, 0, nullptr));
        check(cudaMemcpy(result.data(), product, result.size(), cudaMemcpyDefault));
        std::printf("%s %zx\n", type.c_str(), std::hash<std::string>{}(result));
    }
}
