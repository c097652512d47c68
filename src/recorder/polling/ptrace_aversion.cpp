#include "recorder/polling/ptrace_aversion.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <cstring>

namespace luge::recorder {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kHasLeakSanitizer = "has LeakSanitizer, which needs ptrace for itself";

struct Sign {
    std::string_view text;  // among the program's constants or the names of its dynamic symbols
    std::string_view reason;
};

constexpr std::array kSigns = {
    Sign{"__asan_init", kHasLeakSanitizer},
    Sign{"__lsan_init", kHasLeakSanitizer},
    Sign{"\0ptrace\0"sv, "uses ptrace itself"},
    Sign{"TracerPid", "checks whether it has a tracer"},
};

template <typename T>
T read_from(const File& file, uint64_t offset) {
    T value{};
    file.read_at(offset, {reinterpret_cast<char*>(&value), sizeof value});
    return value;
}

std::string_view search(const File& file, uint64_t start, uint64_t size) {
    constexpr uint64_t kPiece = 64 << 10, kOverlap = 16, kMostBytes = 64 << 20;
    std::string piece(kPiece + kOverlap, '\0');
    for (uint64_t done = 0; done < std::min(size, kMostBytes); done += kPiece) {
        const size_t got = file.read_at(start + done, piece);
        for (const Sign& sign : kSigns)
            if (memmem(piece.data(), got, sign.text.data(), sign.text.size()) != nullptr) return sign.reason;
    }
    return {};
}

std::string_view examine(const File& file) {
    const auto header = read_from<Elf64_Ehdr>(file, 0);
    if (header.e_ident[EI_CLASS] != ELFCLASS64) return "is not a 64-bit program";
    for (size_t index = 0; index < header.e_phnum; index++) {
        const auto segment = read_from<Elf64_Phdr>(file, header.e_phoff + index * sizeof(Elf64_Phdr));
        // Some linkers put constants and code together, in the first segment.
        const bool has_constants = segment.p_flags == PF_R || segment.p_offset == 0;
        if (segment.p_type != PT_LOAD || !has_constants) continue;
        if (const std::string_view reason = search(file, segment.p_offset, segment.p_filesz); !reason.empty())
            return reason;
    }
    return {};
}

}  // namespace

std::string_view PtraceAversion::of_program(int tid) {
    const File file(open(fmt::format("/proc/{}/exe", tid).c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (fstat(file.descriptor(), &status) != 0) return {};
    const auto [entry, is_new] =
        known_.try_emplace({status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec});
    if (is_new) entry->second = examine(file);
    return entry->second;
}

std::string_view PtraceAversion::of_libraries(const std::vector<Region>& code) {
    for (const Region& region : code)
        for (const std::string_view name : {"/libasan.so", "/liblsan.so", "/libclang_rt.asan"})
            if (region.path.find(name) != std::string::npos) return kHasLeakSanitizer;
    return {};
}

}  // namespace luge::recorder
