// An OpenCL library that passes the system's devices off as cards, and can spoil their compiler.
//
// MOCK_CARDS   a line for each device: platform|vendor|name|units|MHz|MiB|cache KiB|local KiB|IP|integrated
// MOCK_CLOSED  no context can be made
// MOCK_IDLE    the kernel of this name does nothing
// MOCK_REFUSE  a source with this text does not compile
// MOCK_GROUP   the most threads that a compiled kernel can have
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name, type) ((type (*)())dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))
#define NUMBER(type, value) answer(&(type){value}, sizeof(type), room, out, size)
#define TEXT(value) answer(value, strlen(value) + 1, room, out, size)

// Each card has a platform of its own, whose handle is the card's address.
static struct card {
    char platform[64], name[64];
    unsigned vendor, units, mhz, mib, cache, local, ip, integrated;
    void *device;
} cards[8];
static unsigned count;

static int answer(const void *value, size_t bytes, size_t room, void *out, size_t *size) {
    if (size) *size = bytes;
    if (out) memcpy(out, value, bytes < room ? bytes : room);
    return 0;
}

static void read_cards(void) {
    void *platforms[8], *devices[8];
    unsigned found;
    char name[64] = "";
    REAL(clGetPlatformIDs, int)(8, platforms, &found);
    while (found > 0 && !strstr(name, "Portable"))
        REAL(clGetPlatformInfo, int)(platforms[--found], 0x0902, sizeof name, name, NULL);
    REAL(clGetDeviceIDs, int)(platforms[found], (uint64_t)0xffffffff, 8, devices, NULL);
    for (char *line = strtok(strdup(getenv("MOCK_CARDS")), "\n"); line; line = strtok(NULL, "\n")) {
        struct card *it = &cards[count];
        sscanf(line, "%63[^|]|%x|%63[^|]|%u|%u|%u|%u|%u|%x|%u", it->platform, &it->vendor, it->name,
               &it->units, &it->mhz, &it->mib, &it->cache, &it->local, &it->ip, &it->integrated);
        it->device = devices[count++];
    }
}

int clGetPlatformIDs(unsigned room, void **out, unsigned *found) {
    if (!count) read_cards();
    for (unsigned at = 0; out && at < room && at < count; at++) out[at] = &cards[at];
    if (found) *found = count;
    return 0;
}

int clGetPlatformInfo(struct card *it, unsigned what, size_t room, void *out, size_t *size) {
    return TEXT(it->platform);
}

int clGetDeviceIDs(struct card *it, uint64_t type, unsigned room, void **out, unsigned *found) {
    if (out) *out = it->device;
    if (found) *found = 1;
    return 0;
}

int clGetDeviceInfo(void *device, unsigned what, size_t room, void *out, size_t *size) {
    struct card *it = cards;
    while (it->device != device) it++;
    switch (what) {
    case 0x1000: return NUMBER(uint64_t, 4);
    case 0x1001: return NUMBER(uint32_t, it->vendor);
    case 0x1002: return NUMBER(uint32_t, it->units);
    case 0x1004: return NUMBER(size_t, 256);
    case 0x100C: return NUMBER(uint32_t, it->mhz);
    case 0x1010:
    case 0x101F: return NUMBER(uint64_t, (uint64_t)it->mib << 20);
    case 0x101E: return NUMBER(uint64_t, it->cache << 10);
    case 0x1023: return NUMBER(uint64_t, it->local << 10);
    case 0x102B: return TEXT(it->name);
    case 0x1030: return TEXT("cl_intel_device_attribute_query");
    case 0x1035: return NUMBER(uint32_t, it->integrated);
    case 0x4250: return NUMBER(uint32_t, it->ip);
    default: return REAL(clGetDeviceInfo, int)(device, what, room, out, size);
    }
}

void *clCreateContext(void *properties, unsigned devices, void *list, void *notify, void *data, int *status) {
    if (getenv("MOCK_CLOSED")) return *status = -2, NULL;
    return REAL(clCreateContext, void *)(properties, devices, list, notify, data, status);
}

void *clCreateProgramWithSource(void *context, unsigned parts, char **texts, size_t *lengths, int *status) {
    char *text = strndup(texts[0], lengths[0]), *idle = getenv("MOCK_IDLE"), *refused = getenv("MOCK_REFUSE");
    char *kernel = idle ? strstr(text, idle) : NULL;
    if (kernel) strcpy(strchr(kernel, '{'), "{}");
    if (refused && strstr(text, refused)) strcpy(text, "#error no /home/ada/secret.h here\n");
    return REAL(clCreateProgramWithSource, void *)(context, 1, &text, NULL, status);
}

int clGetKernelWorkGroupInfo(void *kernel, void *device, unsigned what, size_t room, void *out, size_t *size) {
    if (what == 0x11B0 && getenv("MOCK_GROUP")) return NUMBER(size_t, atoi(getenv("MOCK_GROUP")));
    return REAL(clGetKernelWorkGroupInfo, int)(kernel, device, what, room, out, size);
}
