// A debugger looks for __jit_debug_descriptor and __jit_debug_register_code in each library. They are not
// exported, since they would replace those of a program's own compiler; the build makes the list global in
// the full symbol table alone.
#include "runtime/debugger.h"

#include "channel/debugger_file.h"
#include "runtime/bytes.h"

namespace luge::runtime {

struct DebuggerList {
    enum Action : uint32_t { kNone, kAdded, kRemoved };

    uint32_t version;
    Action action;
    DebuggerEntry* changed;
    DebuggerEntry* first;
};

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
[[gnu::used]] DebuggerList __jit_debug_descriptor = {.version = 1};
// A debugger that runs the program has a breakpoint here.
[[gnu::noinline, gnu::used]] void __jit_debug_register_code() { asm volatile("" : : : "memory"); }
}
// NOLINTEND(bugprone-reserved-identifier)

namespace {

void announce(DebuggerList::Action action, DebuggerEntry& entry) {
    __jit_debug_descriptor.action = action;
    __jit_debug_descriptor.changed = &entry;
    __jit_debug_register_code();
}

}  // namespace

void show_to_debugger(DebuggerEntry& entry, uint8_t* stubs) {
    const auto file = load<channel::DebuggerFile>(stubs + channel::kDebuggerFileOffset);
    if (file.offset == 0) return;
    for (uint16_t field : file.address_fields) store(stubs + file.offset + field, stubs);
    entry = {__jit_debug_descriptor.first, nullptr, stubs + file.offset, file.size};
    if (entry.next != nullptr) entry.next->previous = &entry;
    __jit_debug_descriptor.first = &entry;
    announce(DebuggerList::kAdded, entry);
}

void hide_from_debugger(DebuggerEntry& entry) {
    if (entry.file == nullptr) return;
    (entry.previous != nullptr ? entry.previous->next : __jit_debug_descriptor.first) = entry.next;
    if (entry.next != nullptr) entry.next->previous = entry.previous;
    announce(DebuggerList::kRemoved, entry);
    entry.file = nullptr;
}

}  // namespace luge::runtime
