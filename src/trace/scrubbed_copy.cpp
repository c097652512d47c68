#include "trace/scrubbed_copy.h"

#include <fcntl.h>

#include "support/output.h"
#include "support/progress.h"
#include "support/units.h"
#include "trace/block.h"
#include "trace/descriptions.h"
#include "trace/scrubber.h"
#include "trace/varint.h"

namespace luge::trace {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDescriptionBlockBytes = 256 << 10;

class Copier {
public:
    Copier(const fs::path& path, Scrubber& scrubber) : output_(path), scrubber_(scrubber) {}

    void copy(const fs::path& source) {
        const File file = File::open(source, O_RDONLY);
        FileIndex index = index_file(file, file.size(), source);
        scrubber_.scrub(index);
        const FileHeader header;
        output_.write(bytes_of(&header));
        write_descriptions(index);
        size_t damage = index.damage.size();
        for (const StoredBlock& block : index.blocks) {
            try {
                copy_block(block.header, read_payload(file, block, payload_));
            } catch (const DamagedBlock&) {
                damage++;
            }
        }
        if (damage > 0) {
            describe(Gap{.what = "its original was damaged in " + format_count(damage, "place"),
                         .cuts_recording = true});
            end_descriptions();
        }
        if (index.end) write_block({.type = BlockType::kEnd, .from = *index.end, .to = *index.end}, {});
        output_.flush();
    }

private:
    void write_descriptions(const FileIndex& index) {
        auto describe_all = [&](const auto& by_id) {
            for (const auto& [id, description] : by_id) describe(description);
        };
        if (index.recording) describe(*index.recording);
        describe_all(index.modules);
        describe_all(index.names);
        describe_all(index.processes);
        describe_all(index.tracks);
        describe_all(index.fibers);
        for (const Gap& gap : index.gaps) describe(gap);
        if (index.window) describe(*index.window);
        end_descriptions();
    }

    void describe(const Description& description) {
        append_description(descriptions_, description);
        if (descriptions_.size() >= kDescriptionBlockBytes) end_descriptions();
    }

    void end_descriptions() {
        write_block({.type = BlockType::kDescriptions}, {{descriptions_}});
        descriptions_.clear();
    }

    void copy_block(const BlockHeader& header, std::string_view payload) {
        auto column = [&](size_t index) { return unpack_column(payload, index, columns_[index]); };
        auto column_if_any = [&](size_t index) {
            return index < count_columns(payload) ? column(index) : "";
        };
        if (header.type == BlockType::kCounts) return write_block(header, {{column(0)}});
        // Without the names of its source files.
        if (header.type == BlockType::kHeapPaths)
            return write_block(header, {{column(0)}, {column(1)}, {column(2)}, {}});
        if (is_about_heap(header.type)) {
            output_.write(bytes_of(&header));
            return output_.write(payload);
        }
        if (header.type == BlockType::kSums)
            return write_block(header, {{column(0)},
                                        {column(1)},
                                        {column(2)},
                                        {column(3)},
                                        {column(4)},
                                        {column_if_any(5)},
                                        {column_if_any(6)}});
        if (header.type == BlockType::kCallEnds) {
            const std::string results = scrubbed_notes(column_if_any(1), false);
            return write_block(header, {{column(0)}, {results}, {column_if_any(2)}});
        }
        const std::string notes = scrubbed_notes(column(kNoteColumn), true);
        if (notes.empty() && count_columns(payload) == kEventColumns) {
            output_.write(bytes_of(&header));
            return output_.write(payload);
        }
        write_block(header, {{column(kContextColumn)},
                             {column(kOpColumn)},
                             {column(kDeltaColumn), Column::kNoisy},
                             {column(kExtraColumn)},
                             {notes}});
    }

    // Each note has a number before it: its type among events, and its call's index among call ends.
    std::string scrubbed_notes(std::string_view column, bool has_types) {
        std::string scrubbed;
        for (VarintReader notes(column); notes.remaining() > 0;) {
            const uint64_t number = notes.read();
            const uint64_t type = has_types ? number : kResultNote;
            const std::string_view bytes = notes.read_bytes();
            std::string note;
            if (type == kArgumentsNote || type == kResultNote) note = scrubber_.scrubbed_note(bytes);
            if (type == kSightingNote || type == kSampleNote || type == kWeightNote || type == kCallerNote)
                note = bytes;
            append_varint(scrubbed, number);
            append_varint(scrubbed, note.size());
            scrubbed += note;
        }
        return scrubbed;
    }

    void write_block(const BlockHeader& header, std::initializer_list<Column> columns) {
        std::string block;
        append_block(block, header, columns);
        output_.write(block);
    }

    Output output_;
    Scrubber& scrubber_;
    std::string descriptions_;
    std::string payload_;
    std::map<size_t, std::string> columns_;
};

}  // namespace

std::vector<fs::path> write_scrubbed_copy(std::span<const fs::path> files, const fs::path& folder) {
    Scrubber scrubber;
    for (const fs::path& file : files)
        if (const FileIndex index = index_file(file); index.recording)
            scrubber.add_host(index.recording->host);
    std::vector<fs::path> names;
    Progress progress("Scrubbing the trace", files.size());
    for (const fs::path& file : files) {
        names.emplace_back(fmt::format("part-{:0{}}{}", names.size(),
                                       fmt::formatted_size("{}", files.size() - 1), kFileSuffix));
        Copier(folder / names.back(), scrubber).copy(file);
        progress.add(1);
    }
    return names;
}

}  // namespace luge::trace
