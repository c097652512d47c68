#include "recorder/polling/ptrace_aversion.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cstring>

#include "binary/elf_file.h"
#include "support/error.h"

namespace luge::recorder {
namespace {

constexpr std::string_view kHasLeakSanitizer = "has LeakSanitizer, which needs ptrace for itself";

// A compiler has these names among its constants, so only symbols count.
std::string_view reason_for(const binary::Symbol& symbol) {
    if (symbol.name == "__asan_init" || symbol.name == "__lsan_init") return kHasLeakSanitizer;
    return symbol.name.substr(0, symbol.name.find('@')) == "ptrace" ? "uses ptrace itself" : "";
}

std::string_view examine(const std::string& path) try {
    constexpr std::string_view kStatusField = "TracerPid";
    const binary::ElfFile file(path);
    for (const std::vector<binary::Symbol>& symbols : {file.dynamic_symbols(), file.symbols()}) {
        for (const binary::Symbol& symbol : symbols)
            if (const std::string_view reason = reason_for(symbol); !reason.empty()) return reason;
    }
    for (const binary::Segment& segment : file.segments()) {
        // Some linkers put constants and code together, in the first segment.
        const bool has_constants = segment.flags == PF_R || segment.bytes.data() == file.contents().data();
        if (has_constants && memmem(segment.bytes.data(), segment.bytes.size(), kStatusField.data(),
                                    kStatusField.size()) != nullptr)
            return "checks whether it has a tracer";
    }
    return {};
} catch (const Error&) {
    return "is not a 64-bit program";
}

}  // namespace

std::string_view PtraceAversion::of_program(int tid) {
    const File file(open(fmt::format("/proc/{}/exe", tid).c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (fstat(file.descriptor(), &status) != 0) return {};
    const auto [entry, is_new] =
        known_.try_emplace({status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec});
    if (is_new) entry->second = examine(fmt::format("/proc/self/fd/{}", file.descriptor()));
    return entry->second;
}

std::string_view PtraceAversion::of_libraries(const std::vector<Region>& code) {
    for (const Region& region : code)
        for (const std::string_view name : {"/libasan.so", "/liblsan.so", "/libclang_rt.asan"})
            if (region.path.find(name) != std::string::npos) return kHasLeakSanitizer;
    return {};
}

}  // namespace luge::recorder
