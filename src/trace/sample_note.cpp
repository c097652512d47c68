#include "trace/sample_note.h"

#include <algorithm>

#include "trace/layout.h"
#include "trace/varint.h"

namespace luge::trace {

// Is stored instead of the owner, for a sample of the program that was beside a stub.
constexpr uint8_t kBesideStub = 3;

std::string encode(const SampleNote& sample) {
    std::string note;
    append_varint(note, static_cast<uint8_t>(sample.state));
    append_varint(note, sample.is_beside_stub ? kBesideStub : static_cast<uint8_t>(sample.owner));
    append_varint(note, sample.weight);
    append_varint(note, sample.address);
    append_varint(note, sample.cost);
    if (sample.events.count == 0) return note;
    append_varint(note, sample.events.event);
    append_varint(note, static_cast<uint8_t>(sample.events.basis));
    append_varint(note, sample.events.count);
    return note;
}

std::optional<SampleNote> read_sample_note(std::string_view note) try {
    VarintReader reader(note);
    SampleNote sample;
    sample.state = static_cast<ThreadState>(reader.read(static_cast<uint8_t>(ThreadState::kWaiting)));
    const uint64_t owner = reader.read(kBesideStub);
    sample.is_beside_stub = owner == kBesideStub;
    if (!sample.is_beside_stub) sample.owner = static_cast<CodeOwner>(owner);
    sample.weight = static_cast<Nanos>(reader.read(kMaxTime));
    sample.address = reader.read();
    sample.cost = static_cast<Nanos>(reader.read(sample.weight));
    if (reader.remaining() == 0) return sample;
    sample.events.event = reader.read(kMaxNames);
    sample.events.basis =
        static_cast<EventCount::Basis>(reader.read(static_cast<uint8_t>(EventCount::Basis::kCallers)));
    sample.events.count = reader.read(kMaxTime);
    return sample;
} catch (const DamagedBlock&) {
    return std::nullopt;
}

std::string weight_note(uint64_t calls) {
    std::string note;
    append_varint(note, calls);
    return note;
}

uint64_t read_weight_note(std::string_view note) try {
    return std::max<uint64_t>(VarintReader(note).read(UINT32_MAX), 1);
} catch (const DamagedBlock&) {
    return 1;
}

std::string caller_note(std::optional<NameId> caller) {
    std::string note;
    if (caller) append_varint(note, *caller);
    return note;
}

std::optional<uint64_t> read_caller_note(std::string_view note) try {
    return note.empty() ? std::nullopt : std::optional(VarintReader(note).read());
} catch (const DamagedBlock&) {
    return std::nullopt;
}

}  // namespace luge::trace
