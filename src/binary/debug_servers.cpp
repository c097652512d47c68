// elfutils' client is loaded only when it is needed, since it brings some thirty libraries with it.
#include "binary/debug_servers.h"

#include <dlfcn.h>

#include <cstdlib>
#include <memory>

#include "support/file.h"

namespace luge::binary {

std::optional<std::filesystem::path> fetch_debug_file(const std::string& build_id) {
    struct Client;
    const char* servers = std::getenv("DEBUGINFOD_URLS");
    if (servers == nullptr || *servers == 0 || build_id.empty()) return std::nullopt;
    static void* const library = dlopen("libdebuginfod.so.1", RTLD_NOW);
    if (library == nullptr) return std::nullopt;
    auto* begin = reinterpret_cast<Client* (*)()>(dlsym(library, "debuginfod_begin"));
    auto* end = reinterpret_cast<void (*)(Client*)>(dlsym(library, "debuginfod_end"));
    auto* find = reinterpret_cast<int (*)(Client*, const char*, int, char**)>(
        dlsym(library, "debuginfod_find_debuginfo"));
    const std::unique_ptr<Client, void (*)(Client*)> client(begin(), end);
    char* found = nullptr;
    // A length of 0 says that the id is in hexadecimal.
    const File file(client ? find(client.get(), build_id.c_str(), 0, &found) : -1);
    const std::unique_ptr<char, decltype(&std::free)> path(found, &std::free);
    return file && path ? std::optional<std::filesystem::path>(path.get()) : std::nullopt;
}

}  // namespace luge::binary
