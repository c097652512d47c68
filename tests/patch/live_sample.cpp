// The least that a runtime must do for a plan, for one thread and one chosen call at a time.
#include "patch/live_sample.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <array>
#include <cstring>
#include <map>

#include "channel/probe.h"
#include "patch/planner.h"
#include "support/error.h"

struct ProbeRecord {
    uint32_t kind;
    uint32_t payload;
};

extern "C" {
ProbeRecord* probe_cursor;
extern const uint64_t probe_routines[luge::channel::kRoutines];
thread_local uint64_t probe_chosen_call;
}

asm(R"(
    .irp kind, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
    .pushsection .text
probe_routine_\kind:
    push %rax
    push %rcx
    .if \kind == 10
    lea 160(%rsp), %rax
    mov %rax, %fs:probe_chosen_call@tpoff
    .elseif \kind != 1
    movq $0, %fs:probe_chosen_call@tpoff
    .endif
    mov probe_cursor(%rip), %rax
    mov 24(%rsp), %ecx
    movl $\kind, (%rax)
    mov %ecx, 4(%rax)
    lea 8(%rax), %rax
    mov %rax, probe_cursor(%rip)
    pop %rcx
    pop %rax
    ret $136
    .popsection
    .endr

    .pushsection .data
    .balign 8
probe_routines:
    .irp kind, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
    .quad probe_routine_\kind
    .endr
    .popsection
)");

namespace luge::testing {
namespace {

using channel::Probe;

constexpr uint64_t kPage = 4096;

std::array<ProbeRecord, 1 << 16> records;

struct ThreadState {
    uint8_t unused[channel::kCountersOffset];
    channel::Counter* counters;
};
ThreadState thread_state;
thread_local ThreadState* thread_pointer = &thread_state;

template <typename T>
void add_to(uint8_t* field, T amount) {
    T value;
    std::memcpy(&value, field, sizeof value);
    value += amount;
    std::memcpy(field, &value, sizeof value);
}

}  // namespace

LiveSample::LiveSample(const std::filesystem::path& path, const patch::PlanOptions& options)
    : file_(path),
      names_(file_),
      plan_(patch::make_plan(file_, options)),
      library_(dlopen(path.c_str(), RTLD_NOW)),
      counters_(1 + plan_.functions.size()) {
    link_map* loaded = nullptr;
    if (!library_ || dlinfo(library_, RTLD_DI_LINKMAP, &loaded) != 0) throw Error("{}", dlerror());
    bias_ = loaded->l_addr;
    probe_cursor = records.data();
    thread_state.counters = &counters_[1];
    probe_chosen_call = 0;
    for (channel::Counter& counter : counters_) set_countdown(counter, channel::Counter::kLongestCountdown);
    load_stubs();
}

LiveSample::~LiveSample() {
    dlclose(library_);
    munmap(stubs_, plan_.stubs.size());
}

void LiveSample::load_stubs() {
    constexpr uint64_t kNearby = 256 << 20;
    void* mapping = mmap(reinterpret_cast<void*>(bias_ - kNearby), plan_.stubs.size(),
                         PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) throw Error("cannot map the stubs: {}", errno_text());
    stubs_ = static_cast<uint8_t*>(mapping);
    std::ranges::copy(plan_.stubs, stubs_);
    std::memcpy(stubs_, probe_routines, sizeof probe_routines);
    for (uint32_t offset : plan_.relative_fields)
        add_to<uint32_t>(stubs_ + offset, bias_ - reinterpret_cast<uint64_t>(stubs_));
    for (uint32_t offset : plan_.absolute_fields) add_to<uint64_t>(stubs_ + offset, bias_);
    for (size_t index = 0; index < plan_.functions.size(); index++) fill_demotion_fields(index);
}

void LiveSample::fill_demotion_fields(size_t function) {
    using Kind = channel::DemotionField::Kind;
    auto offset_of = [](void* variable) {
        return static_cast<char*>(variable) - static_cast<char*>(__builtin_thread_pointer());
    };
    const std::map<Kind, uint32_t> values = {{Kind::kSlot, offset_of(static_cast<void*>(&thread_pointer))},
                                             {Kind::kChosen, offset_of(&probe_chosen_call)},
                                             {Kind::kCounter, function + 1},
                                             {Kind::kNoCounter, function + 1},
                                             {Kind::kCountdown, function * sizeof(channel::Counter)}};
    for (channel::DemotionField field : plan_.functions[function].demotion_fields.of(plan_.demotion_fields))
        add_to(stubs_ + field.stub_offset, values.at(field.kind));
}

void LiveSample::apply(patch::Slice patch::PlannedFunction::*changes) {
    auto stubs = reinterpret_cast<uint64_t>(stubs_);
    for (const patch::PlannedFunction& planned : plan_.functions) {
        for (channel::CodeChange change : (planned.*changes).of(plan_.changes)) {
            uint64_t address = change.address + (change.in_stubs ? stubs : bias_);
            if (change.after_field != channel::kNoField)
                add_to<uint32_t>(&change.after[change.after_field], stubs - bias_);
            if (mprotect(reinterpret_cast<void*>(address / kPage * kPage), address % kPage + change.size,
                         PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
                throw Error("cannot write to the code: {}", errno_text());
            std::memcpy(reinterpret_cast<void*>(address), change.after, change.size);
        }
    }
}

void LiveSample::drop_counters() { thread_pointer->counters = nullptr; }

const patch::PlannedFunction& LiveSample::function(std::string_view name) const {
    for (const patch::PlannedFunction& planned : plan_.functions)
        if (names_.symbol_at(planned.address) == name) return planned;
    throw Error("the plan has no function {}", name);
}

long LiveSample::call(std::string_view name, long argument) const {
    uint64_t address = file_.find_export(name).value_or(0);
    if (address == 0) throw Error("the sample exports no {}", name);
    return reinterpret_cast<long (*)(long)>(bias_ + address)(argument);
}

std::string LiveSample::name_at(uint32_t low_bits_of_address) const {
    std::string_view name = names_.symbol_at(static_cast<uint32_t>(low_bits_of_address - bias_));
    return std::string(name.empty() ? "?" : name);
}

std::string LiveSample::take_log() {
    std::string log;
    for (const ProbeRecord* record = records.data(); record != probe_cursor; record++) {
        auto name = [&] { return name_at(bias_ + plan_.functions.at(record->payload).address); };
        if (!log.empty()) log += ", ";
        if (record->kind == channel::kChooseRoutine) {
            log += "choose " + name_at(bias_ + plan_.functions.at(record->payload - 1).address);
            continue;
        }
        switch (static_cast<Probe>(record->kind)) {
            case Probe::kEnter:
                log += "enter " + name();
                break;
            case Probe::kExit:
                log += "exit " + name();
                break;
            case Probe::kTailCall:
                log += "tail " + name();
                break;
            case Probe::kJump:
                log += "jump " + name_at(record->payload);
                break;
            case Probe::kLeave:
                log += record->payload == 0 ? "leave" : "suspend";
                break;
            case Probe::kLand:
                log += "land";
                break;
            case Probe::kHook:
                log += fmt::format("hook {}", record->payload);
                break;
        }
    }
    probe_cursor = records.data();
    return log;
}

}  // namespace luge::testing
