/* The names of kernels, by the host function or the handle that launches them. Safe from any thread. */
#ifndef LUGE_ADAPTERS_HIP_KERNEL_NAMES_H
#define LUGE_ADAPTERS_HIP_KERNEL_NAMES_H

/* Copies the symbol. A later one for the same handle replaces it. */
void remember_kernel(const void* handle, const char* symbol);

/* Demangled, if the program has the C++ library in its global scope. Null if it is not known. */
const char* kernel_name(const void* handle);

#endif
