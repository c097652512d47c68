// What only roctracer's libroctx64 has.
#include <roctracer/roctx.h>

uint32_t roctx_version_major(void) { return ROCTX_VERSION_MAJOR; }
uint32_t roctx_version_minor(void) { return ROCTX_VERSION_MINOR; }
