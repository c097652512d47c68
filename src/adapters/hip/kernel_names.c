/* A hash table that only grows, so it needs no lock and survives a fork. */
#include "adapters/hip/kernel_names.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 8191 };

typedef struct kernel {
    struct kernel* next;
    const void* handle;
    char* name; /* from its first launch on; libraries register thousands that never run */
    char symbol[];
} kernel_t;

static kernel_t* buckets[BUCKETS];

extern char* demangle(const char* symbol, char* buffer, size_t* size, int* status) __asm__("__cxa_demangle")
    __attribute__((weak));

static kernel_t** bucket_of(const void* handle) { return &buckets[(uintptr_t)handle % BUCKETS]; }

static kernel_t* find_kernel(const void* handle) {
    kernel_t* kernel = __atomic_load_n(bucket_of(handle), __ATOMIC_ACQUIRE);
    while (kernel != NULL && kernel->handle != handle) kernel = kernel->next;
    return kernel;
}

void remember_kernel(const void* handle, const char* symbol) {
    const kernel_t* known = find_kernel(handle);
    if (symbol == NULL || (known != NULL && strcmp(known->symbol, symbol) == 0)) return;
    const int error = errno;
    const size_t size = strlen(symbol) + 1;
    kernel_t* kernel = calloc(1, sizeof *kernel + size);
    errno = error;
    if (kernel == NULL) return;
    kernel->handle = handle;
    memcpy(kernel->symbol, symbol, size);
    while (!__atomic_compare_exchange_n(bucket_of(handle), &kernel->next, kernel, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED)) {
    }
}

const char* kernel_name(const void* handle) {
    kernel_t* kernel = find_kernel(handle);
    if (kernel == NULL) return NULL;
    if (demangle == NULL || strncmp(kernel->symbol, "_Z", 2) != 0) return kernel->symbol;
    char* name = __atomic_load_n(&kernel->name, __ATOMIC_ACQUIRE);
    if (name != NULL) return name;
    const int error = errno;
    name = demangle(kernel->symbol, NULL, NULL, NULL);
    errno = error;
    if (name == NULL) name = kernel->symbol;
    __atomic_store_n(&kernel->name, name, __ATOMIC_RELEASE); /* threads that race here leak a copy */
    return name;
}
