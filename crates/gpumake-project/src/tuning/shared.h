#ifndef GPUMAKE_TUNING_1
#define GPUMAKE_TUNING_1

#include <stddef.h>
#include <stdio.h>
#include <string.h>

/* A device, named as in tuning.toml. */
typedef struct {
    char vendor[256], architecture[32], name[256];
} gpumake_device;

/* The shape of a launch. OpenCL's global size is block times grid. */
typedef struct {
    size_t block[3], grid[3], shared_bytes;
} gpumake_launch;

static inline gpumake_device gpumake_cuda_device(const char *name, int major, int minor) {
    gpumake_device device = {"NVIDIA", "", ""};
    snprintf(device.architecture, sizeof device.architecture, "sm_%d%d", major, minor);
    snprintf(device.name, sizeof device.name, "%s", name);
    return device;
}

/* Whether a device is in a group. A null part of the group stands for any. */
static inline int gpumake_in_group(const gpumake_device *device, const char *const group[3]) {
    return (!group[0] || !strcmp(group[0], device->vendor)) &&
           (!group[1] || !strcmp(group[1], device->architecture)) &&
           (!group[2] || !strcmp(group[2], device->name));
}

/* The factor by which two lengths differ. */
static inline double gpumake_ratio(long long a, long long b) {
    double x = a < 1 ? 1.0 : (double)a, y = b < 1 ? 1.0 : (double)b;
    return x < y ? y / x : x / y;
}

static inline long long gpumake_min(long long a, long long b) { return a < b ? a : b; }
static inline long long gpumake_max(long long a, long long b) { return a < b ? b : a; }

static inline long long gpumake_ceil_div(long long a, long long b) {
    return a / b + (a % b != 0 && (a < 0) == (b < 0));
}

static inline long long gpumake_round_up(long long a, long long b) {
    return gpumake_ceil_div(a, b) * b;
}

#endif

/* For a program that includes OpenCL's header first. */
#if defined(CL_DEVICE_VENDOR) && !defined(GPUMAKE_TUNING_OPENCL_1)
#define GPUMAKE_TUNING_OPENCL_1

static inline gpumake_device gpumake_opencl_device(cl_device_id id) {
    /* NVIDIA's queries for the compute capability. */
    const cl_device_info major_query = 0x4000, minor_query = 0x4001;
    gpumake_device device = {"", "", ""};
    cl_device_type type = 0;
    cl_uint major = 0, minor = 0;
    clGetDeviceInfo(id, CL_DEVICE_VENDOR, sizeof device.vendor, device.vendor, NULL);
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof device.name, device.name, NULL);
    clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    strcpy(device.architecture, type & CL_DEVICE_TYPE_CPU ? "cpu" : "gpu");
    if (clGetDeviceInfo(id, major_query, sizeof major, &major, NULL) == CL_SUCCESS &&
        clGetDeviceInfo(id, minor_query, sizeof minor, &minor, NULL) == CL_SUCCESS)
        snprintf(device.architecture, sizeof device.architecture, "sm_%u%u", major, minor);
    return device;
}

#endif
