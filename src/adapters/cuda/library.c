#include "adapters/cuda/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "adapters/adapter.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* The versions of CUPTI in CUDA 12 and 13, whose records begin as records.c expects. 12.1 still has the
 * number of 11.8. */
enum { OLDEST_VERSION = 18, NEWEST_VERSION = 139999 };
static const char* const files[] = {"libcupti.so.13", "libcupti.so.12"};

/* From the folder of a toolkit's libraries: as Linux distributions, NVIDIA's installers and pip lay it out.
 */
static const char* const subfolders[] = {"", "../extras/CUPTI/lib64/", "../../../extras/CUPTI/lib64/",
                                         "../../cuda_cupti/lib/"};

struct library cupti;

typedef struct search {
    CUpti_SubscriberHandle* subscriber;
    CUpti_CallbackFunc callback;
    bool has_asked;
    CUptiResult result;
} search_t;

typedef struct loaded {
    const char* prefix; /* of the file's name */
    char path[PATH_MAX];
} loaded_t;

static int note_if_loaded(struct dl_phdr_info* module, size_t size, void* data) {
    (void)size;
    loaded_t* loaded = data;
    const char* slash = strrchr(module->dlpi_name, '/');
    if (slash == NULL || strncmp(slash + 1, loaded->prefix, strlen(loaded->prefix)) != 0) return 0;
    snprintf(loaded->path, sizeof loaded->path, "%s", module->dlpi_name);
    return 1;
}

/* Returns whether the search is over. */
static bool try_file(search_t* search, const char* path) {
    void* handle = dlopen(path, RTLD_LAZY);
    struct library found = {0};
    bool is_whole = handle != NULL;
#define X(name) is_whole = is_whole && (found.name = (__typeof__(found.name))dlsym(handle, "cupti" #name));
    CUPTI_FUNCTIONS(X)
#undef X
    uint32_t version = 0;
    if (!is_whole || found.GetVersion(&version) != CUPTI_SUCCESS || version < OLDEST_VERSION ||
        version > NEWEST_VERSION)
        return false;
    cupti = found;
    search->has_asked = true;
    search->result = cupti.Subscribe(search->subscriber, search->callback, NULL);
    /* CUPTI gives this result if the driver is too old for it. */
    return search->result != CUPTI_ERROR_NOT_INITIALIZED;
}

static bool try_toolkit(search_t* search, const char* root, const char* folder) {
    for (size_t subfolder = 0; root != NULL && root[0] != 0 && subfolder < COUNT(subfolders); subfolder++) {
        for (size_t file = 0; file < COUNT(files); file++) {
            char path[PATH_MAX];
            const int size =
                snprintf(path, sizeof path, "%s/%s%s%s", root, folder, subfolders[subfolder], files[file]);
            if (size < PATH_MAX && try_file(search, path)) return true;
        }
    }
    return false;
}

static void find_cupti(search_t* search) {
    /* The program's own CUPTI is the only choice, since two would not know of each other. */
    loaded_t loaded = {.prefix = "libcupti.so"};
    if (dl_iterate_phdr(note_if_loaded, &loaded)) {
        try_file(search, loaded.path);
        return;
    }
    loaded.prefix = "libcudart.so";
    if (dl_iterate_phdr(note_if_loaded, &loaded)) {
        *strrchr(loaded.path, '/') = 0;
        if (try_toolkit(search, loaded.path, "")) return;
    }
    if (try_toolkit(search, secure_getenv("CUDA_HOME"), "lib64/")) return;
    for (size_t file = 0; file < COUNT(files); file++)
        if (try_file(search, files[file])) return;
    if (!try_toolkit(search, LUGE_CUDA_TOOLKIT, "lib64/")) try_toolkit(search, "/usr/local/cuda", "lib64/");
}

bool subscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback) {
    search_t search = {.subscriber = subscriber, .callback = callback};
    find_cupti(&search);
    if (!search.has_asked)
        luge_adapter_gap(
            "CUDA's calls, kernels and copies are missing, since no libcupti of CUDA 12 or 13 was found; "
            "CUDA_HOME can name its toolkit",
            0);
    else if (search.result != CUPTI_SUCCESS)
        report_failure("CUDA's calls, kernels and copies", search.result);
    return search.has_asked && search.result == CUPTI_SUCCESS;
}

bool lies_in_cupti(void* code) {
    struct dl_find_object own, other;
    return _dl_find_object((void*)cupti.Subscribe, &own) == 0 && _dl_find_object(code, &other) == 0 &&
           own.dlfo_link_map == other.dlfo_link_map;
}

void report_failure(const char* what, CUptiResult result) {
    const char* name = NULL;
    if (cupti.GetResultString(result, &name) != CUPTI_SUCCESS || name == NULL) name = "an unknown error";
    char text[256];
    snprintf(text, sizeof text, "%s are missing, since CUPTI answers with %s", what, name);
    luge_adapter_gap(text, 0);
}
