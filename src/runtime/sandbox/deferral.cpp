#include "runtime/sandbox/deferral.h"

#include "runtime/connection.h"
#include "runtime/hooks.h"
#include "runtime/listeners.h"
#include "runtime/ring.h"

namespace luge::runtime {
namespace {

using channel::Probe;

// A thread has a list only from a handler's first record until the runtime is done.
constexpr size_t kLists = 8;
constexpr uint32_t kRecordsPerList = 32768;

struct List {
    std::atomic<bool> is_taken;
    std::atomic<uint32_t> count;
    struct {
        uintptr_t stack;
        uint32_t kind;
        uint32_t payload;
    } records[kRecordsPerList];
};

std::atomic<List*> lists;
constinit __thread std::atomic<uintptr_t> interrupted_frame;
constinit __thread std::atomic<List*> own_list;

List* take_list() {
    if (List* list = own_list.load()) return list;
    List* first = lists.load();
    for (List* list = first; first != nullptr && list < first + kLists; list++) {
        if (list->is_taken.exchange(true)) continue;
        // Another handler may have interrupted this one.
        if (List* none = nullptr; !own_list.compare_exchange_strong(none, list)) list->is_taken.store(false);
        break;
    }
    return own_list.load();
}

void lose(uint32_t events) {
    if (connection_at(0) != nullptr) launcher.shared_state->lost_events.fetch_add(events);
}

void write_lists() {
    while (List* list = own_list.exchange(nullptr)) {
        const uint32_t count = list->count.exchange(0);
        ThreadSlot* slot = connection_at(0) != nullptr ? acquire_slot(launcher) : nullptr;
        const uint32_t kept = slot == nullptr ? 0 : count < kRecordsPerList ? count : kRecordsPerList;
        for (const auto* record = list->records; record < list->records + kept; record++)
            write_record(*slot, record->kind, record->stack, record->payload);
        if (kept < count) lose(count - kept);
        list->is_taken.store(false);
    }
}

}  // namespace

void prepare_deferring() {
    if (lists.load() == nullptr) lists.store(reinterpret_cast<List*>(map_private(kLists * sizeof(List))));
}

bool begin_deferring(uintptr_t stack) {
    if (interrupted_frame.load() != 0) return false;
    interrupted_frame.store(stack);
    hide_slot();
    return true;
}

void end_deferring() {
    const uintptr_t stack = interrupted_frame.load();
    do {
        write_lists();
        show_slot();
        interrupted_frame.store(0);
    } while (own_list.load() != nullptr && begin_deferring(stack));
}

bool defer(const SavedRegisters& registers) {
    const uintptr_t frame = interrupted_frame.load();
    if (frame == 0 || registers.kind == channel::kChooseRoutine) return false;
    const bool is_hook = registers.kind == static_cast<uint64_t>(Probe::kHook);
    const bool jumps_out = registers.kind == static_cast<uint64_t>(Probe::kLand) && registers.stack() > frame;
    if (jumps_out || (is_hook && never_returns(registers))) {
        end_deferring();
        return false;
    }
    // Hooks are dropped, and a probe that has written its record has nothing to defer.
    if (is_hook || registers.has_recorded()) return true;
    List* list = registers.kind != channel::kCaptureRoutine ? take_list() : nullptr;
    if (list == nullptr)
        lose(1);
    else if (const uint32_t index = list->count.fetch_add(1); index < kRecordsPerList)
        list->records[index] = {registers.stack(), static_cast<uint32_t>(registers.kind),
                                static_cast<uint32_t>(registers.payload)};
    return true;
}

}  // namespace luge::runtime
