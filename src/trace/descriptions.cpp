// Each message lists its fields once, in `fields`, for the encoder and the decoder alike.
#include "trace/descriptions.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <concepts>
#include <type_traits>

#include "support/secrets.h"
#include "trace/varint.h"

namespace luge::trace {
namespace {

template <typename Message, typename Plain>
concept MaybeConst = std::same_as<std::remove_const_t<Message>, Plain>;

void fields(MaybeConst<Recording> auto& recording, auto field) {
    field(1, recording.luge_version);
    field(2, recording.host);
    field(3, recording.command);
    field(4, recording.realtime_start);
    field(5, recording.monotonic_start);
    field(6, recording.clock);
    field(7, recording.clock_step_ns);
    field(8, recording.timed_call_cost_ns);
    field(9, recording.counted_call_cost_ns);
    field(10, recording.boottime_start);
    field(11, recording.raw_start);
    field(12, recording.clock_id);
    field(13, recording.sampler);
    field(14, recording.has_switches);
    field(15, recording.is_narrow);
    field(16, recording.has_callers);
    field(17, recording.cpu_quota);
}

void fields(MaybeConst<SkipCount> auto& skip, auto field) {
    field(1, skip.reason);
    field(2, skip.functions);
}

void fields(MaybeConst<Module> auto& module, auto field) {
    field(1, module.id);
    field(2, module.name);
    field(3, module.path);
    field(4, module.build_id);
    field(5, module.not_traced);
    field(6, module.functions);
    field(7, module.probed);
    field(8, module.filtered_out);
    field(9, module.skipped);
    field(10, module.probed_runs);
    field(11, module.function_digest);
}

void fields(MaybeConst<Name> auto& name, auto field) {
    field(1, name.id);
    field(2, name.kind);
    field(3, name.module);
    // No name has both, so they share a field. The two fields before it have told a reader which it is.
    field(4, name.has_address() ? name.address : name.number);
    field(5, name.text);
    field(6, name.symbol);
    field(7, name.file);
    field(8, name.line);
    field(9, name.role);
    field(10, name.group);
    field(11, name.crosses);
    field(12, name.activity);
    field(13, name.removed);
    field(14, name.meaning);
    field(15, name.collective);
    field(16, name.folded);
}

void fields(MaybeConst<ProcessEnd> auto& end, auto field) {
    field(1, end.how);
    field(2, end.code);
    field(3, end.signal);
    field(4, end.tid);
    field(5, end.time);
}

void fields(MaybeConst<Process> auto& process, auto field) {
    field(1, process.id);
    field(2, process.pid);
    field(3, process.parent_pid);
    field(4, process.command);
    field(5, process.start);
    field(6, process.end);
    field(7, process.rank);
    field(8, process.ranks);
    field(9, process.merged);
    field(10, process.cpus);
}

void fields(MaybeConst<LastCounted> auto& last, auto field) {
    field(1, last.name);
    field(2, last.is_latest);
}

void fields(MaybeConst<Track> auto& track, auto field) {
    field(1, track.id);
    field(2, track.process);
    field(3, track.type);
    field(4, track.tid);
    field(5, track.name);
    field(6, track.ended);
    field(7, track.last_counted);
    field(8, track.merged);
    field(9, track.are_merged_lasting);
}

void fields(MaybeConst<Fiber> auto& fiber, auto field) {
    field(1, fiber.id);
    field(2, fiber.process);
    field(3, fiber.inferred);
}

void fields(MaybeConst<Gap> auto& gap, auto field) {
    field(1, gap.what);
    field(2, gap.process);
    field(3, gap.time);
    field(4, gap.lost_events);
    field(5, gap.cuts_recording);
    field(6, gap.is_chosen);
    field(7, gap.spares_functions);
}

void fields(MaybeConst<Channel> auto& channel, auto field) {
    field(1, channel.path);
    field(2, channel.pid);
}

void fields(MaybeConst<Overwritten> auto& overwritten, auto field) {
    field(1, overwritten.track);
    field(2, overwritten.until);
}

void fields(MaybeConst<SlowCall> auto& call, auto field) {
    field(1, call.name);
    field(2, call.track);
    field(3, call.end);
    field(4, call.duration);
}

void fields(MaybeConst<Window> auto& window, auto field) {
    field(1, window.bytes);
    field(2, window.duration);
    field(3, window.cuts);
    field(4, window.overwritten);
    field(5, window.overwritten_calls);
    field(6, window.dropped_tracks);
    field(7, window.dropped_processes);
    field(8, window.dropped_until);
    field(9, window.slow_call);
    field(10, window.keeps_sums);
}

template <typename T>
concept Integer = std::is_integral_v<T> || std::is_enum_v<T>;
template <typename T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <typename T>
concept Repeated = std::same_as<T, std::vector<typename T::value_type>>;

template <typename T>
void encode(protozero::pbf_writer& writer, uint32_t number, const T& value) {
    if constexpr (Integer<T>) {
        writer.add_int64(number, static_cast<int64_t>(value));
    } else if constexpr (std::same_as<T, double>) {
        writer.add_double(number, value);
    } else if constexpr (std::same_as<T, std::string>) {
        writer.add_bytes(number, may_have_url(value) ? masked_urls(value) : value);
    } else if constexpr (std::same_as<T, std::vector<std::string>>) {  // a command
        for (const std::string& word : masked_command(value)) writer.add_bytes(number, word);
    } else if constexpr (Optional<T>) {
        if (value) encode(writer, number, *value);
    } else if constexpr (Repeated<T>) {
        for (const auto& element : value) encode(writer, number, element);
    } else {
        protozero::pbf_writer message(writer, number);
        fields(value,
               [&](uint32_t field_number, const auto& field) { encode(message, field_number, field); });
    }
}

void expect(const protozero::pbf_reader& reader, protozero::pbf_wire_type type) {
    if (reader.wire_type() != type) throw DamagedBlock("a description has a field of the wrong type");
}

template <typename T>
void decode(protozero::pbf_reader& reader, T& value) {
    if constexpr (Integer<T>) {
        expect(reader, protozero::pbf_wire_type::varint);
        value = static_cast<T>(reader.get_int64());
    } else if constexpr (std::same_as<T, double>) {
        expect(reader, protozero::pbf_wire_type::fixed64);
        value = reader.get_double();
    } else if constexpr (std::same_as<T, std::string>) {
        expect(reader, protozero::pbf_wire_type::length_delimited);
        value = reader.get_bytes();
    } else if constexpr (Optional<T>) {
        decode(reader, value.emplace());
    } else if constexpr (Repeated<T>) {
        decode(reader, value.emplace_back());
    } else {
        expect(reader, protozero::pbf_wire_type::length_delimited);
        for (protozero::pbf_reader message = reader.get_message(); message.next();) {
            const uint32_t wanted = message.tag();
            bool known = false;
            fields(value, [&](uint32_t number, auto& field) {
                if (number != wanted) return;
                decode(message, field);
                known = true;
            });
            if (!known) message.skip();
        }
    }
}

template <size_t kIndex = 0>
void decode_description(protozero::pbf_reader& reader, const std::function<void(Description&&)>& take) {
    if constexpr (kIndex == std::variant_size_v<Description>) {
        reader.skip();
    } else if (reader.tag() == kIndex + 1) {
        std::variant_alternative_t<kIndex, Description> message;
        decode(reader, message);
        take(std::move(message));
    } else {
        decode_description<kIndex + 1>(reader, take);
    }
}

}  // namespace

void append_description(std::string& out, const Description& description) {
    protozero::pbf_writer writer(out);
    std::visit([&](const auto& message) { encode(writer, description.index() + 1, message); }, description);
}

void read_descriptions(std::string_view bytes, const std::function<void(Description&&)>& take) {
    try {
        for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();)
            decode_description(reader, take);
    } catch (const protozero::exception&) {
        throw DamagedBlock("a description is malformed");
    }
}

}  // namespace luge::trace
