/* For an adapter whose wrapper has a helper; see channel/helper_hook.h. */
#ifndef LUGE_ADAPTERS_HELPER_H
#define LUGE_ADAPTERS_HELPER_H

#include "luge/luge.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The helper of the call that has just reached a wrapper on this thread. */
LUGE_API void* luge_adapter_helper(void); /* NOLINT(modernize-*): this is C */

#ifdef __cplusplus
}
#endif

#endif
