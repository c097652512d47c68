// Each list is one column of varints. Each element lists its numbers once, for the writer and the reader
// alike.
#include "trace/sums.h"

#include <array>
#include <cmath>

#include "trace/block.h"
#include "trace/trace.h"
#include "trace/varint.h"

namespace luge::trace {
namespace {

constexpr auto kMostSum = static_cast<uint64_t>(kMaxTime);
constexpr uint64_t kMostBucketCalls = (uint64_t{1} << 52) - 1;

struct Writer {
    std::span<const NameId> names;
    std::string bytes;

    void number(auto value, uint64_t /*largest*/) { append_varint(bytes, static_cast<uint64_t>(value)); }
    void name(NameId id) { append_varint(bytes, names[id]); }
    // A parent is near as a rule, so the distance to it is short.
    void parent(uint32_t parent, uint32_t own) { append_varint(bytes, own - parent); }
    void real(double value) { append_varint(bytes, std::bit_cast<uint64_t>(value)); }
    void wide(__uint128_t value) {
        append_varint(bytes, static_cast<uint64_t>(value));
        append_varint(bytes, static_cast<uint64_t>(value >> 64));
    }
    void length(const auto& list, uint64_t /*largest*/) { append_varint(bytes, list.size()); }
};

struct Reader {
    std::span<const NameId> names;
    VarintReader column;

    template <typename T>
    void number(T& value, uint64_t largest) {
        value = static_cast<T>(column.read(largest));
    }
    void name(NameId& id) {
        const uint64_t stored = column.read();
        id = stored < names.size() ? names[stored] : kLostName;
    }
    void parent(uint32_t& parent, uint32_t own) {
        parent = own - column.read(own);
        if (parent == own) throw DamagedBlock("a path is its own caller");
    }
    void real(double& value) {
        value = std::bit_cast<double>(column.read());
        if (!(value >= 0 && value <= std::pow(kMaxTime, 2))) throw DamagedBlock("a number is out of range");
    }
    void wide(__uint128_t& value) {
        value = column.read();
        value |= __uint128_t{column.read()} << 64;
    }
    void length(auto& list, uint64_t largest) { list.resize(column.read(largest)); }
};

template <typename Element, typename Plain>
concept MaybeConst = std::same_as<std::remove_const_t<Element>, Plain>;

// `own` is the element's number in its list.
void code(auto& coder, MaybeConst<Sums::Path> auto& path, uint32_t own) {
    coder.parent(path.parent, own);
    coder.name(path.name);
    for (auto* sum : {&path.calls, &path.total_ns, &path.blocked_ns, &path.waiting_ns, &path.counted_calls})
        coder.number(*sum, kMostSum);
}

void code(auto& coder, MaybeConst<Sums::Link> auto& link, uint32_t /*own*/) {
    coder.number(link.kind, static_cast<uint64_t>(Sums::Link::Kind::kCountedCaller));
    coder.number(link.chosen_calls, kMostSum);
}

void code(auto& coder, MaybeConst<Sums::Frame> auto& frame, uint32_t own) {
    coder.parent(frame.parent, own);
    coder.name(frame.name);
}

void code(auto& coder, MaybeConst<Sums::Samples> auto& samples, uint32_t /*own*/) {
    coder.number(samples.path, UINT32_MAX);
    coder.number(samples.frame, UINT32_MAX);
    coder.number(samples.state, static_cast<uint64_t>(ThreadState::kWaiting));
    coder.number(samples.owner, static_cast<uint64_t>(CodeOwner::kStub));
    coder.number(samples.is_beside_stub, 1);
    for (auto* sum : {&samples.count, &samples.weight_ns, &samples.cost_ns}) coder.number(*sum, kMostSum);
    coder.real(samples.squared_weight);
}

void code(auto& coder, MaybeConst<Sums::Events> auto& events, uint32_t /*own*/) {
    coder.number(events.path, UINT32_MAX);
    coder.number(events.frame, UINT32_MAX);
    coder.number(events.owner, static_cast<uint64_t>(CodeOwner::kStub));
    coder.name(events.sum.event);
    coder.number(events.sum.basis, static_cast<uint64_t>(EventCount::Basis::kCallers));
    for (auto* sum : {&events.sum.count, &events.samples}) coder.number(*sum, kMostSum);
    coder.real(events.squared_count);
}

void code(auto& coder, MaybeConst<Sums::Durations> auto& durations, uint32_t /*own*/) {
    coder.name(durations.name);
    coder.number(durations.timed_calls, kMostSum);
    coder.number(durations.sum, UINT64_MAX);
    coder.number(durations.min, 2 * kMostSum);
    coder.number(durations.max, 2 * kMostSum);
    coder.wide(durations.sum_of_squares);
    coder.length(durations.buckets, Sums::Durations::kBuckets);
    for (auto& bucket : durations.buckets) {
        coder.number(bucket.index, Sums::Durations::kBuckets - 1);
        coder.number(bucket.calls, kMostBucketCalls);
    }
}

void code(auto& coder, MaybeConst<Sums::Waits> auto& waits, uint32_t /*own*/) {
    for (auto* name : {&waits.iteration, &waits.wait, &waits.caller}) coder.name(*name);
    auto& votes = waits.votes;
    for (auto* sum : {&votes.all_ns, &votes.paced_ns, &votes.like_first_ns, &votes.main_thread_ns,
                      &votes.files_ns, &votes.iterations, &votes.leading_iterations, &votes.empty_iterations})
        coder.number(*sum, kMostSum);
}

std::string write_list(const auto& list, std::span<const NameId> names) {
    Writer writer{names};
    for (size_t index = 0; index < list.size(); index++) code(writer, list[index], index + 1);
    return std::move(writer.bytes);
}

void read_list(auto& list, std::string_view payload, size_t column, std::span<const NameId> names) {
    std::string storage;
    Reader reader{names, VarintReader(unpack_column(payload, column, storage))};
    while (reader.column.remaining() > 0) {
        if (list.size() == kMaxBlockSpans) throw DamagedBlock("a block has too many sums");
        auto& element = list.emplace_back();
        code(reader, element, list.size());
    }
}

void check(const Sums& sums) {
    for (const Sums::Samples& samples : sums.samples) {
        if (samples.path > sums.paths.size() || samples.frame == 0 || samples.frame > sums.frames.size() ||
            samples.count == 0 || samples.weight_ns == 0)
            throw DamagedBlock("samples belong to no path or stack");
    }
    for (const Sums::Events& events : sums.events) {
        if (events.path > sums.paths.size() || events.frame == 0 || events.frame > sums.frames.size() ||
            events.sum.count == 0 || events.samples == 0)
            throw DamagedBlock("events belong to no path or stack");
    }
    for (const Sums::Durations& durations : sums.durations) {
        bool is_sound = durations.min <= durations.max && !durations.buckets.empty();
        for (size_t index = 0; index < durations.buckets.size(); index++) {
            is_sound &= durations.buckets[index].calls > 0 &&
                        (index == 0 || durations.buckets[index - 1].index < durations.buckets[index].index);
        }
        if (!is_sound) throw DamagedBlock("a histogram is malformed");
    }
}

}  // namespace

void WaitVotes::add(const WaitVotes& more) {
    all_ns += more.all_ns;
    paced_ns += more.paced_ns;
    like_first_ns += more.like_first_ns;
    main_thread_ns += more.main_thread_ns;
    files_ns += more.files_ns;
    iterations += more.iterations;
    leading_iterations += more.leading_iterations;
    empty_iterations += more.empty_iterations;
}

void append_sums_block(std::string& out, BlockHeader header, const Sums& sums,
                       std::span<const NameId> names) {
    header.type = BlockType::kSums;
    const std::array columns = {write_list(sums.paths, names),   write_list(sums.frames, names),
                                write_list(sums.samples, names), write_list(sums.durations, names),
                                write_list(sums.waits, names),   write_list(sums.events, names),
                                write_list(sums.links, names)};
    append_block(
        out, header,
        {{columns[0]}, {columns[1]}, {columns[2]}, {columns[3]}, {columns[4]}, {columns[5]}, {columns[6]}});
}

Sums read_sums(std::string_view payload, std::span<const NameId> names) {
    Sums sums;
    read_list(sums.paths, payload, 0, names);
    read_list(sums.frames, payload, 1, names);
    read_list(sums.samples, payload, 2, names);
    read_list(sums.durations, payload, 3, names);
    read_list(sums.waits, payload, 4, names);
    if (count_columns(payload) > 5) read_list(sums.events, payload, 5, names);
    if (count_columns(payload) > 6) read_list(sums.links, payload, 6, names);
    sums.links.resize(sums.paths.size());
    check(sums);
    return sums;
}

}  // namespace luge::trace
