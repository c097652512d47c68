#include "runtime/coz_counters.h"

#include "adapters/adapter.h"
#include "runtime/label_events.h"
#include "runtime/listeners.h"
#include "runtime/loader.h"

namespace luge::runtime {
namespace {

enum CounterType { kProgress = 1, kBegin = 2, kEnd = 3 };  // as coz.h numbers them
constexpr uintptr_t kTypeBits = 3;
static_assert(alignof(Label) > kTypeBits);

struct Counter {
    uint64_t programs[2] = {};   // coz_counter_t
    std::atomic<uintptr_t> key;  // a label's address plus the type; 0 while the counter is free
    // The program adds to its count only after the hook, so two threads might read the same number there.
    std::atomic<uint64_t> count;
};

constexpr uint32_t kCounters = 16384;
constinit Counter counters[kCounters];

Counter* find_counter(int type, const char* name) {
    const Label* label =
        find_label({type == kProgress ? channel::LabelSort::kMark : channel::LabelSort::kFlow, text_of(name),
                    text_of("coz")});
    const uintptr_t key = reinterpret_cast<uintptr_t>(label) + type;
    for (uint32_t step = 0; label != nullptr && step < kCounters; step++) {
        Counter& counter = counters[(label->hash + step) % kCounters];
        if (uintptr_t found = 0; counter.key.compare_exchange_strong(found, key) || found == key)
            return &counter;
    }
    luge_adapter_gap("the program has too many of Coz's counters, so some are missing", 0);
    return nullptr;
}

}  // namespace

void before_increment(uintptr_t address) {
    const uintptr_t offset = address - reinterpret_cast<uintptr_t>(counters);
    if (offset >= sizeof counters) return;
    Counter& counter = counters[offset / sizeof(Counter)];
    const uintptr_t key = counter.key.load(std::memory_order_acquire);
    const uintptr_t type = key & kTypeBits;
    if (type == 0) return;
    // It counts during a pause too, so that later ends find their beginnings.
    const uint64_t id = type != kProgress ? counter.count.fetch_add(1) + 1 : 0;
    static constexpr const char* kKeys[] = {"id", "step"};
    const luge_value_t both[] = {luge_uint(id), text_value(text_of(type == kBegin ? "start" : "end"))};
    const Values values{both, 2, kKeys};
    Label& label = *reinterpret_cast<Label*>(key - type);
    for_each_connection(listeners_of(LUGE_KIND_PHASE), [&](unsigned connection_index) {
        write_use_slowly(connection_index, label, channel::LabelUse::kInstant,
                         type != kProgress ? &values : nullptr);
    });
}

}  // namespace luge::runtime

using namespace luge::runtime;

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): coz.h looks this name up
extern "C" LUGE_API void* _coz_get_counter(int type, const char* name) {
    if (void* cozs = next_definition("_coz_get_counter"))
        return reinterpret_cast<decltype(&_coz_get_counter)>(cozs)(type, name);
    if (connection_at(0) == nullptr || type < kProgress || type > kEnd || name == nullptr) return nullptr;
    return find_counter(type, name);
}
