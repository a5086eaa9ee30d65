// Prints the toolkit's own occupancy for a grid of launches on each architecture, one a line:
// architecture, threads, registers, shared bytes, barriers, resident blocks, limiting factors.

#include <cstdio>
#include <cuda/__device/arch_traits.h>
#include <cuda_occupancy.h>
#include <initializer_list>

static cudaOccDeviceProp describe(int number) {
    const auto traits = cuda::arch_traits_for(cuda::compute_capability{number});
    cudaOccDeviceProp device;
    device.computeMajor = number / 10;
    device.computeMinor = number % 10;
    device.maxThreadsPerBlock = traits.max_threads_per_block;
    device.maxThreadsPerMultiprocessor = traits.max_threads_per_multiprocessor;
    device.regsPerBlock = traits.max_registers_per_block;
    device.regsPerMultiprocessor = traits.max_registers_per_multiprocessor;
    device.warpSize = traits.warp_size;
    device.sharedMemPerBlock = traits.max_shared_memory_per_block;
    device.sharedMemPerMultiprocessor = traits.max_shared_memory_per_multiprocessor;
    device.sharedMemPerBlockOptin = traits.max_shared_memory_per_block_optin;
    device.reservedSharedMemPerBlock = traits.reserved_shared_memory_per_block;
    device.numSms = 1;
    return device;
}

static bool print(int number, int threads, int registers, int shared, int barriers) {
    const cudaOccDeviceProp device = describe(number);
    const cudaOccDeviceState state;
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024;
    kernel.numRegs = registers;
    kernel.numBlockBarriers = barriers;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = shared;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, shared))
        return false;
    // `limitingFactors` keeps the factors that it had before barriers lowered the count.
    const int blocks = result.activeBlocksPerMultiprocessor;
    const unsigned factors = (result.blockLimitWarps == blocks) * OCC_LIMIT_WARPS |
                             (result.blockLimitRegs == blocks) * OCC_LIMIT_REGISTERS |
                             (result.blockLimitSharedMem == blocks) * OCC_LIMIT_SHARED_MEMORY |
                             (result.blockLimitBlocks == blocks) * OCC_LIMIT_BLOCKS |
                             (result.blockLimitBarriers == blocks) * OCC_LIMIT_BARRIERS;
    std::printf("%d %d %d %d %d %d %u\n", number, threads, registers, shared, barriers, blocks,
                factors);
    return true;
}

int main() {
    for (int number : {50, 52, 53, 60, 61, 62, 70, 75, 80, 86, 87, 88, 89, 90, 100, 103, 107, 110,
                       120, 121})
        for (int threads : {1, 32, 100, 160, 256, 672, 1024})
            for (int registers : {8, 32, 33, 41, 72, 128, 169, 255})
                for (int shared : {0, 1, 4200, 20000, 49152, 49153, 101376, 101377, 232448})
                    for (int barriers : {0, 1, 7})
                        if (!print(number, threads, registers, shared, barriers)) return 1;
}
