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
constexpr std::string_view kUsesPtrace = "uses ptrace itself";

// A compiler has these names among its constants, so only symbols count.
std::string_view reason_for(const binary::Symbol& symbol) {
    if (symbol.name == "__asan_init" || symbol.name == "__lsan_init") return kHasLeakSanitizer;
    return symbol.name.substr(0, symbol.name.find('@')) == "ptrace" ? kUsesPtrace : "";
}

std::string_view examine_program(const std::string& path) try {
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

std::string_view examine_library(const std::string& path) try {
    const binary::ElfFile file(path);
    for (const binary::Symbol& symbol : file.dynamic_symbols())
        if (!symbol.defined && symbol.name.substr(0, symbol.name.find('@')) == "ptrace") return kUsesPtrace;
    return {};
} catch (const Error&) {
    return {};
}

}  // namespace

std::string_view PtraceAversion::of_file(const std::string& path, Known& known,
                                         std::string_view (*examine)(const std::string&)) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
    const auto found =
        known.find({status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec});
    if (found != known.end()) return found->second;
    // The path may lead to another file by now.
    const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (fstat(file.descriptor(), &status) != 0) return {};
    return known[{status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec}] =
               examine(fmt::format("/proc/self/fd/{}", file.descriptor()));
}

std::string_view PtraceAversion::of_program(int tid) {
    return of_file(fmt::format("/proc/{}/exe", tid), programs_, examine_program);
}

std::string_view PtraceAversion::of_libraries(int tid, const std::vector<Region>& code) {
    for (const Region& region : code) {
        auto is = [&](std::string_view name) { return region.path.find(name) != std::string::npos; };
        if (is("/libasan.so") || is("/liblsan.so") || is("/libclang_rt.asan")) return kHasLeakSanitizer;
        // Many programs have libdw to read their own DWARF, which needs no ptrace.
        if (!region.path.starts_with('/') || is("/libdw")) continue;
        const std::string_view reason =
            of_file(fmt::format("/proc/{}/root{}", tid, region.path), libraries_, examine_library);
        if (!reason.empty()) return reason;
    }
    return {};
}

}  // namespace luge::recorder
