#include "recorder/modules/python_support.h"

#include <fmt/core.h>

namespace luge::recorder {
namespace {

// The supported versions of Python 3. adapters/python/layout.h has the same range.
constexpr int kOldestMinor = 11;
constexpr int kNewestMinor = 14;

// Describes the build if it is not supported, and is empty otherwise.
std::string unsupported_build(const binary::ElfFile& file) {
    constexpr uint8_t kReleaseCandidate = 0xc0;
    const std::optional<uint64_t> address = file.find_export("Py_Version");
    const binary::Bytes version = address ? file.bytes_at(*address) : binary::Bytes();
    if (version.size() < 4) return "a Python before 3.11";
    const int major = version[3];
    const int minor = version[2];
    const std::string python = fmt::format("Python {}.{}", major, minor);
    if (major != 3 || minor < kOldestMinor || minor > kNewestMinor)
        return fmt::format("{}.{}", python, version[1]);
    if (version[0] < kReleaseCandidate) return "an alpha or beta of " + python;
    if (file.find_export("_Py_DecRefShared")) return "a free-threaded " + python;
    // Before 3.13, Py_TRACE_REFS makes the head of every object larger.
    if (minor < 13 && file.find_export("_Py_ForgetReference"))
        return fmt::format("a {} with Py_TRACE_REFS", python);
    return {};
}

}  // namespace

std::string python_refusal(const binary::ElfFile& file) {
    const std::string build = unsupported_build(file);
    if (build.empty()) return {};
    return fmt::format(
        "Python functions are missing, since {} is {} and Luge follows the usual builds of CPython 3.{} to "
        "3.{}; "
        "it is traced as native code",
        file.path().filename().string(), build, kOldestMinor, kNewestMinor);
}

}  // namespace luge::recorder
