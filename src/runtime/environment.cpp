#include "runtime/environment.h"

#include <elf.h>
#include <linux/limits.h>

#include "runtime/bytes.h"
#include "runtime/sandbox/filters.h"

namespace luge::runtime {
namespace {

constexpr const char* kPreload = "LD_PRELOAD";
constexpr size_t kLongestFilters = 120 << 10;  // the kernel allows a variable 128 KiB

// Copies, since a program may reuse the memory of its environment for its title.
char channel_value[PATH_MAX];
char runtime_value[PATH_MAX];

const char* value_of(const char* entry, const char* name) {
    const char* rest = after_prefix(entry, name);
    return rest != nullptr && *rest == '=' ? rest + 1 : nullptr;
}

size_t count_entries(char* const* environment) {
    size_t count = 0;
    while (environment != nullptr && environment[count] != nullptr) count++;
    return count;
}

void keep(char (&copy)[PATH_MAX], const char* value, char end) {
    size_t size = 0;
    for (; size + 1 < sizeof copy && value[size] != 0 && value[size] != end; size++) copy[size] = value[size];
    copy[size] = 0;
}

char* append(char* to, const char* text) { return copy_bytes(to, text, text_length(text)); }

}  // namespace

const char* last_value(char* const* environment, const char* name) {
    for (size_t i = count_entries(environment); i > 0; i--)
        if (const char* value = value_of(environment[i - 1], name)) return value;
    return nullptr;
}

bool take_variables(char** environment) {
    size_t count = count_entries(environment);
    if (count < 2) return false;
    char** own = environment + count - 2;
    const char* preload = value_of(own[0], kPreload);
    const char* channel = value_of(own[1], channel::kChannelVariable);
    if (preload == nullptr || channel == nullptr) return false;
    remember_paths(channel, preload);
    if (const char* rest = channel + text_length(channel_value); *rest == '\n') adopt_filters(rest + 1);
    // Blank the two variables for readers of /proc/self/environ.
    for (char** entry = own; *entry != nullptr; entry++)
        for (char* c = *entry; *c != 0; c++) *c = 0;
    // Some programs find the auxiliary vector by walking past the environment's end. To them, the two vacated
    // pointers look like an entry to ignore.
    own[0] = nullptr;
    own[1] = reinterpret_cast<char*>(AT_IGNORE);
    return true;
}

void remember_paths(const char* channel, const char* runtime) {
    keep(runtime_value, runtime, ':');
    keep(channel_value, channel, '\n');
}

const char* channel_path() { return channel_value; }

const char* runtime_path() { return runtime_value; }

bool has_variables(char* const* environment) {
    return last_value(environment, channel::kChannelVariable) != nullptr;
}

bool grow(Scratch& scratch, size_t size) {
    if (scratch.size >= size) return true;
    if (scratch.bytes != nullptr) sys(SYS_munmap, scratch.bytes, scratch.size);
    scratch.bytes = map_private(whole_pages(size));
    scratch.size = scratch.bytes != nullptr ? whole_pages(size) : 0;
    return scratch.bytes != nullptr;
}

char** with_variables(char* const* environment, Scratch& scratch) {
    size_t count = count_entries(environment);
    const char* users = last_value(environment, kPreload);
    if (users == nullptr) users = "";
    size_t list_size = (count + 3) * sizeof(char*);
    const Filters filters = own_filters();
    const size_t filters_size = size_as_text(filters);
    size_t text_size =
        text_length(runtime_value) + text_length(users) + text_length(channel_value) + filters_size + 64;
    if (filters_size > kLongestFilters || !grow(scratch, list_size + text_size)) return nullptr;

    auto** list = reinterpret_cast<char**>(scratch.bytes);
    copy_bytes(static_cast<void*>(list), static_cast<const void*>(environment), count * sizeof(char*));
    list[count] = reinterpret_cast<char*>(scratch.bytes + list_size);
    char* end = append(append(append(append(append(list[count], kPreload), "="), runtime_value), ":"), users);
    *end = 0;
    list[count + 1] = end + 1;
    end = append(append(append(list[count + 1], channel::kChannelVariable), "="), channel_value);
    if (filters != 0) end = write_as_text(append(end, "\n"), filters);
    *end = 0;
    list[count + 2] = nullptr;
    return list;
}

}  // namespace luge::runtime
