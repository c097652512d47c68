// The library is loaded on demand, since relocating its tables would slow the start of every command. Its
// headers have a perf_event.h of their own, so no other file includes them.
#include "recorder/kernel/libpfm/libpfm.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

#include <cstdlib>
#include <memory>
#include <vector>

#include "support/ascii.h"
#include "support/error.h"
#include "support/spelling.h"

namespace luge::recorder {
namespace {

void* find_function(const char* name) {
    static void* const library = dlopen("libpfm.so.4", RTLD_NOW);
    void* function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr)
        throw Error("--events takes its names from libpfm.so.4, which cannot be loaded; install libpfm4");
    return function;
}

#define LUGE_PFM(function) reinterpret_cast<decltype(&(function))>(find_function(#function))

// Those of the kernel and of this machine's processor, in lower case.
std::vector<std::string> known_names() {
    std::vector<std::string> names;
    for (int unit = PFM_PMU_NONE; unit < PFM_PMU_MAX; unit++) {
        pfm_pmu_info_t about{.size = sizeof about};
        if (LUGE_PFM(pfm_get_pmu_info)(static_cast<pfm_pmu_t>(unit), &about) != PFM_SUCCESS ||
            !about.is_present)
            continue;
        for (int event = about.first_event; event != -1; event = LUGE_PFM(pfm_get_event_next)(event)) {
            pfm_event_info_t info{.size = sizeof info};
            if (LUGE_PFM(pfm_get_event_info)(event, PFM_OS_NONE, &info) == PFM_SUCCESS)
                names.push_back(lower_case(info.name));
        }
    }
    return names;
}

[[noreturn]] void throw_unknown(const std::string& name, int cause) {
    if (cause != PFM_ERR_NOTFOUND)
        throw UsageError(
            "libpfm4 does not take the event '{}' ({}); modifiers go one by one, as in cycles:u:k", name,
            LUGE_PFM(pfm_strerror)(cause));
    const std::string nearest = nearest_word(lower_case(name.substr(0, name.find(':'))), known_names());
    if (!nearest.empty()) throw UsageError("there is no event '{}'; did you mean '{}'?", name, nearest);
    throw UsageError(
        "libpfm4 knows no event '{}' on this machine; take a general one such as cycles or page-faults, or "
        "give "
        "its code, as in r01c2",
        name);
}

}  // namespace

EventEncoding encode_event(const std::string& name) {
    static const int status = LUGE_PFM(pfm_initialize)();
    if (status != PFM_SUCCESS) throw Error("libpfm4 does not start: {}", LUGE_PFM(pfm_strerror)(status));
    perf_event_attr attributes{.size = sizeof attributes};
    char* text = nullptr;
    auto encode = [&](const std::string& spelling) {
        pfm_perf_encode_arg_t encoded{.attr = &attributes, .fstr = &text, .size = sizeof encoded};
        return LUGE_PFM(pfm_get_os_event_encoding)(spelling.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
                                                   &encoded);
    };
    // A processor may have an event of its own that is named like one of the kernel's general ones.
    if (encode("perf::" + name) != PFM_SUCCESS)
        if (const int cause = encode(name); cause != PFM_SUCCESS) throw_unknown(name, cause);
    const std::unique_ptr<char, decltype(&std::free)> owned(text, std::free);
    // Modifiers follow, each with its value.
    const std::string_view full = text;
    return {std::string(full.substr(0, full.rfind(':', full.find('=')))),
            attributes.type,
            attributes.config,
            attributes.config1,
            attributes.config2,
            attributes.exclude_user == 0,
            attributes.exclude_kernel == 0};
}

}  // namespace luge::recorder
