#include "runtime/sanitizer_options.h"

#include "runtime/bytes.h"
#include "runtime/system.h"

namespace luge::runtime {
namespace {

constexpr char kAnyOrder[] = "verify_asan_link_order=0";

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() { return kAnyOrder; }

// The sanitizer asks before any code of the program runs. Whoever asks later gets the plain answer.
void after_sanitizer_options(SavedRegisters& registers) {
    static std::atomic<bool> was_asked;
    if (was_asked.exchange(true)) return;
    const char* own = registers.rax != 0 ? reinterpret_cast<const char*>(registers.rax) : "";
    const size_t length = text_length(own);
    uint8_t* both = map_private(length + 1 + sizeof kAnyOrder);
    if (both == nullptr) return;
    copy_bytes(copy_bytes(copy_bytes(both, own, length), ":", 1), kAnyOrder, sizeof kAnyOrder);
    registers.rax = reinterpret_cast<uintptr_t>(both);
}

}  // namespace luge::runtime
