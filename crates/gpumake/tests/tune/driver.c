/* Stands in for CUDA's driver: one sm_90 device whose memory is the host's.
 *
 * It runs no device code. Every launch computes y += 2 x, is logged, and takes a time that the
 * block size decides. A block of 96 faults, and one of 128 turns wrong after 8 launches.
 * One of 80 is lucky in its first four turns, and after them is disturbed in every third.
 * It is compiled against the real header, so each signature is NVIDIA's. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#undef cuEventElapsedTime

struct CUevent_st { float milliseconds; };

static float now;
static CUresult sticky;
static int is_new_turn;

CUresult cuInit(unsigned flags) { return CUDA_SUCCESS; }
CUresult cuGetErrorName(CUresult error, const char **name) { *name = "CUDA_ERROR_ILLEGAL_ADDRESS"; return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int *version) { *version = 13000; return CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int *count) { *count = 1; return CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { *device = ordinal; return CUDA_SUCCESS; }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) { snprintf(name, size, "Stand-in"); return CUDA_SUCCESS; }
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) { memset(uuid, 1, sizeof *uuid); return CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) { *bytes = 1 << 30; return CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { return CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext context) { return CUDA_SUCCESS; }
CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) { *address = (CUdeviceptr)malloc(bytes); return sticky; }
CUresult cuMemFree(CUdeviceptr address) { free((void *)address); return sticky; }
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) { memcpy((void *)to, from, bytes); return sticky; }
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) { memcpy(to, (void *)from, bytes); return sticky; }
CUresult cuModuleUnload(CUmodule module) { return sticky; }
CUresult cuEventCreate(CUevent *event, unsigned flags) { *event = malloc(sizeof **event); return sticky; }
CUresult cuEventRecord(CUevent event, CUstream stream) { event->milliseconds = now; return CUDA_SUCCESS; }
CUresult cuEventSynchronize(CUevent event) { return sticky; }

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    *milliseconds = end->milliseconds - start->milliseconds;
    return sticky;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute name, CUdevice device) {
    switch (name) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = 1 << 16; break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK ... CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: *value = 1024; break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    is_new_turn = 1;
    return memcmp(image, "\177ELF", 4) ? CUDA_ERROR_INVALID_IMAGE : sticky;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    return strncmp(name, "_Z3add", 6) ? CUDA_ERROR_NOT_FOUND : sticky;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute name, CUfunction function) {
    *value = 512;
    return name == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? sticky : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute name, int value) {
    return name == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? sticky : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid, unsigned grid_y, unsigned grid_z, unsigned block,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
                        void **arguments, void **extra) {
    static int launches_of_128, turns_of_80;
    const int n = *(int *)arguments[0];
    float *x = *(float **)arguments[1], *y = *(float **)arguments[2];
    FILE *log = fopen("launches.log", "a");
    fprintf(log, "%u %u\n", block, shared_bytes);
    fclose(log);
    if (block == 96) sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
    if (block == 128 && ++launches_of_128 > 8) y[0] = 100;
    for (int i = 0; i < n && i < grid * block; i++) y[i] += 2 * x[i];
    if (block == 80) turns_of_80 += is_new_turn;
    is_new_turn = 0;
    now += block == 80 && turns_of_80 > 4 && turns_of_80 % 3 == 0 ? 2 : 64.0f / block;
    return CUDA_SUCCESS;
}
