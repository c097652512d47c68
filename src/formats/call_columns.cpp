#include "formats/call_columns.h"

#include <algorithm>

#include "analysis/event_rows.h"
#include "support/output.h"
#include "support/parallel.h"

namespace luge::formats {
namespace {

using analysis::EventBatch;
using analysis::EventRow;

// A message stays in the processor's cache on its way to the reader.
constexpr size_t kRowsInMessage = 32 << 10;
constexpr size_t kWord = sizeof(uint64_t);

template <typename T>
std::string_view bytes_of(const std::vector<T>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

void write_message(const File& output, uint64_t rows, std::span<const std::string_view> buffers) {
    constexpr std::array<char, kWord> kPadding{};
    std::vector<uint64_t> head = {rows, buffers.size()};
    for (std::string_view buffer : buffers) head.push_back(buffer.size());
    bool is_written = output.write(bytes_of(head));
    for (std::string_view buffer : buffers)
        is_written =
            is_written && output.write(buffer) && output.write({kPadding.data(), -buffer.size() % kWord});
    if (!is_written) throw OutputClosed();
}

struct Texts {
    std::vector<int32_t> offsets{0};
    std::string bytes;

    void add(std::string_view text) { offsets.push_back(static_cast<int32_t>((bytes += text).size())); }
};

// pandas wants each text of a dictionary once.
struct Dictionary : Texts {
    std::vector<int32_t> codes;  // in the order in which the texts were given
    std::map<std::string, int32_t> known;

    void add_code(std::string_view text) {
        const auto [entry, is_new] = known.try_emplace(valid_utf8(text), static_cast<int32_t>(known.size()));
        if (is_new) add(entry->first);
        codes.push_back(entry->second);
    }
};

struct Columns {
    std::vector<int64_t> ids, parents, starts, durations;
    std::vector<int32_t> names, modules, pids, tids, depths;
    std::vector<int8_t> kinds, endings;
    Texts arguments;
    std::vector<uint8_t> has_arguments;  // a bit for each row
};

class ColumnWriter {
public:
    ColumnWriter(const analysis::Selection& selection, const File& output)
        : trace_(selection.trace()), rows_(selection), output_(output) {
        for (const trace::Name& name : trace_.names) {
            names_.add_code(name.text);
            kinds_.add_code(trace::kind_name(name.kind));
            modules_.add_code(trace_.module_name(name.id));
            test_.names.push_back(name.role == trace::Role::kCall ? 1 : 0);
        }
        for (uint8_t outcome = 0; outcome <= static_cast<uint8_t>(trace::Outcome::kUnknown); outcome++)
            endings_.add_code(trace::outcome_name(trace::Outcome{outcome}));
    }

    void write_schema() const {
        std::vector<std::string_view> buffers;
        auto add = [&](std::string_view name, std::string_view format, const Dictionary* texts = nullptr) {
            buffers.insert(buffers.end(), {name, format, texts != nullptr ? bytes_of(texts->offsets) : "",
                                           texts != nullptr ? std::string_view(texts->bytes) : ""});
        };
        for (const char* name : {"id", "parent_id"}) add(name, "l");
        add("name", "i", &names_);
        add("kind", "c", &kinds_);
        add("module", "i", &modules_);
        for (const char* name : {"pid", "tid", "depth"}) add(name, "i");
        for (const char* name : {"start_ns", "duration_ns"}) add(name, "l");
        add("ending", "c", &endings_);
        add("args", "u");
        write_message(output_, 0, buffers);
    }

    void write_block(size_t block, trace::BlockReader& reader, EventBatch& batch, Columns& columns) {
        rows_.read(block, test_, reader, batch);
        std::erase_if(batch.rows, [](const EventRow& row) { return row.inherited; });
        for (std::span<const EventRow> rest = batch.rows; !rest.empty();) {
            const std::span<const EventRow> rows = rest.first(std::min(rest.size(), kRowsInMessage));
            rest = rest.subspan(rows.size());
            fill(columns, batch, rows);
            std::vector<std::string_view> buffers;
            for (std::string_view values :
                 {bytes_of(columns.ids), bytes_of(columns.parents), bytes_of(columns.names),
                  bytes_of(columns.kinds), bytes_of(columns.modules), bytes_of(columns.pids),
                  bytes_of(columns.tids), bytes_of(columns.depths), bytes_of(columns.starts),
                  bytes_of(columns.durations), bytes_of(columns.endings)})
                buffers.insert(buffers.end(), {"", values, ""});
            buffers.insert(buffers.end(), {bytes_of(columns.has_arguments),
                                           bytes_of(columns.arguments.offsets), columns.arguments.bytes});
            const std::scoped_lock lock(writing_);
            write_message(output_, rows.size(), buffers);
        }
    }

private:
    void fill(Columns& columns, const EventBatch& batch, std::span<const EventRow> rows) {
        auto take = [&](auto& column, auto value_of) {
            column.resize(rows.size());
            std::ranges::transform(rows, column.begin(), value_of);
        };
        std::vector<analysis::EventId> earlier(batch.earlier_callers.size(), -1);
        take(columns.ids, &EventRow::id);
        take(columns.parents, [&](const EventRow& row) {
            if (row.parent >= 0) return row.parent;
            analysis::EventId& known = earlier[-row.parent - 1];
            return known >= 0 ? known : known = rows_.parent_of(batch, row);
        });
        take(columns.starts, &EventRow::start);
        take(columns.durations, &EventRow::duration);
        take(columns.depths, &EventRow::depth);
        take(columns.names, [&](const EventRow& row) { return names_.codes[row.name]; });
        take(columns.modules, [&](const EventRow& row) { return modules_.codes[row.name]; });
        take(columns.kinds, [&](const EventRow& row) { return static_cast<int8_t>(kinds_.codes[row.name]); });
        take(columns.endings, [&](const EventRow& row) {
            return static_cast<int8_t>(endings_.codes[static_cast<size_t>(row.outcome)]);
        });
        const trace::TrackInfo& track = trace_.tracks[batch.track];
        columns.pids.assign(rows.size(), trace_.processes[track.process].pid);
        columns.tids.assign(rows.size(), track.tid);

        columns.has_arguments.assign((rows.size() + 7) / 8, 0);
        columns.arguments.bytes.clear();
        columns.arguments.offsets.assign(rows.size() + 1, 0);
        for (size_t index = 0; index < rows.size() && batch.arguments.size() > 1; index++) {
            if (rows[index].arguments != 0) {
                columns.has_arguments[index / 8] |= 1U << index % 8;
                columns.arguments.bytes +=
                    trace::arguments_json(trace::read_arguments(batch.arguments[rows[index].arguments]))
                        .text();
            }
            columns.arguments.offsets[index + 1] = static_cast<int32_t>(columns.arguments.bytes.size());
        }
    }

    const trace::Trace& trace_;
    analysis::EventRows rows_;
    const File& output_;
    analysis::RowTest test_;
    Dictionary names_, kinds_, modules_, endings_;
    std::mutex writing_;
};

}  // namespace

void write_call_columns(const analysis::Selection& selection, const File& output) {
    ColumnWriter writer(selection, output);
    writer.write_schema();
    std::vector<trace::BlockReader> readers = trace::readers_for_workers(selection.trace());
    std::vector<EventBatch> batches(readers.size());
    std::vector<Columns> columns(readers.size());
    parallel_for(selection.blocks().size(), [&](size_t block, unsigned worker) {
        writer.write_block(block, readers[worker], batches[worker], columns[worker]);
    });
    write_message(output, 0, {});
}

}  // namespace luge::formats
