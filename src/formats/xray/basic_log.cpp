// A basic log is a run of records of one size.
#include <bit>

#include "formats/xray/log_reader.h"

namespace luge::formats::xray {
namespace {

constexpr size_t kRecordsAtOnce = 4096;

}  // namespace

Faults read_basic_log(const File& file, const Header& header, const Visit& visit) {
    Faults faults{.is_cut = file.size() % sizeof(FunctionRecord) != 0};
    std::optional<Event> held;  // until it is known whether an argument follows
    bool in_damage = false;
    auto take = [&](const FunctionRecord& record) {
        if (record.type == RecordType::kArgument) {
            const auto argument = std::bit_cast<ArgumentRecord>(record);
            if (!held || held->function != argument.function || held->tid != argument.tid) return false;
            held->argument = argument.value;
            return true;
        }
        if (record.type != RecordType::kFunction || record.step > Step::kEntryWithArgument ||
            record.function == 0 || record.function > INT32_MAX)
            return false;
        if (held) visit(*held);
        held = {.sort = sort_of(record.step),
                .pid = header.version >= kFirstVersionWithPid ? record.pid : 0,
                .tid = record.tid,
                .function = record.function,
                .ticks = record.ticks};
        return true;
    };

    std::vector<FunctionRecord> records(kRecordsAtOnce);
    const std::span<char> bytes(reinterpret_cast<char*>(records.data()),
                                records.size() * sizeof(FunctionRecord));
    for (uint64_t offset = sizeof(Header); offset < file.size(); offset += bytes.size()) {
        const size_t count = file.read_at(offset, bytes) / sizeof(FunctionRecord);
        for (const FunctionRecord& record : std::span(records).first(count)) {
            const bool was_in_damage = std::exchange(in_damage, !take(record));
            faults.damaged_regions += in_damage && !was_in_damage;
        }
    }
    if (held) visit(*held);
    return faults;
}

}  // namespace luge::formats::xray
