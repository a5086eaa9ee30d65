/* Stands in for libcuda.so.1, since no real driver shows the GPUs that a test asks for.
   GPUS lists capabilities, as in "8.6 9.0"; DRIVER is the version; INIT is cuInit's result. */
#include <stdio.h>
#include <stdlib.h>

static int majors[8], minors[8], count;

static int number(const char *name, int otherwise) {
    return getenv(name) ? atoi(getenv(name)) : otherwise;
}

__attribute__((constructor)) static void leave_a_mark(void) { fclose(fopen("driver-was-loaded", "w")); }

int cuInit(unsigned flags) {
    const char *rest = getenv("GPUS");
    for (int used; sscanf(rest, "%d.%d%n", &majors[count], &minors[count], &used) == 2; rest += used) ++count;
    if (getenv("INIT")) fputs("Failed to initialize: version mismatch 58.0 and 9.0\n", stderr);
    return number("INIT", count ? 0 : 100);
}

int cuDriverGetVersion(int *version) { return *version = number("DRIVER", 13000), 0; }
int cuDeviceGetCount(int *result) { return *result = count, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char *name, int length, int device) { return snprintf(name, length, "Test GPU"), 0; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    return *value = attribute == 75 ? majors[device] : minors[device], 0;
}
