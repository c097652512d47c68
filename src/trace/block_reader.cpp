#include "trace/block_reader.h"

#include <fcntl.h>

#include "support/parallel.h"
#include "trace/block.h"
#include "trace/call_end_block.h"
#include "trace/depth_limit.h"
#include "trace/event_decoder.h"
#include "trace/varint.h"

namespace luge::trace {

namespace {

// The times within a block of a file that drifts are worked out on its own clock, and converted afterwards.
Block as_stored(const TraceFile& file, Block block) {
    if (file.drift == 0) return block;
    block.header.from = file.own_time(block.header.from);
    block.header.to = file.own_time(block.header.to);
    return block;
}

}  // namespace

template <typename Decode>
bool BlockReader::read(const Block& block, Decode decode) {
    const File* held = trace_->files[block.file].held.get();
    if (held == nullptr && (!file_ || open_file_ != block.file)) {
        file_ = File::open(trace_->files[block.file].path, O_RDONLY);
        open_file_ = block.file;
    }
    try {
        decode(std::exchange(listed_, nullptr) == &block
                   ? listed_payload_
                   : read_payload(held != nullptr ? *held : file_, block, payload_));
        return true;
    } catch (const DamagedBlock&) {
        trace_->note_damage(block.file, block.offset);
        return false;
    }
}

void BlockReader::unpack_ops(std::string_view payload) {
    for (size_t index : {kContextColumn, kOpColumn})
        unpacked_[index] = unpack_column(payload, index, columns_[index]);
}

std::span<const NameId> BlockReader::names(const Block& block) {
    names_.clear();
    bool is_listed = false;
    const bool sound = read(block, [&](std::string_view payload) {
        unpack_ops(payload);
        is_listed = list_names(trace_->files[block.file], unpacked_, names_);
        listed_payload_ = payload;
    });
    if (!sound) return {};
    listed_ = &block;
    if (is_listed) return names_;
    names_.clear();
    std::vector<bool> is_there(trace_->names.size());
    for (const Span& span : spans(block)) {
        if (!is_there[span.name]) names_.push_back(span.name);
        is_there[span.name] = true;
    }
    return names_;
}

std::span<Span> BlockReader::spans(const Block& block) {
    const bool has_ops = listed_ == &block;
    block_ = &block;
    extras_.notes.clear();
    extras_.moves.clear();
    std::span<Span> spans;
    const bool sound = read(block, [&](std::string_view payload) {
        if (!has_ops) unpack_ops(payload);
        EventColumns& columns = unpacked_;
        for (size_t index = kDeltaColumn; index < kEventColumns; index++)
            columns[index] = unpack_column(payload, index, columns_[index]);
        if (is_too_deep(block.header, columns)) throw TooDeep(*trace_, block.header.track);
        const TraceFile& file = trace_->files[block.file];
        spans = decode_events(file, as_stored(file, block), columns, spans_, extras_);
        if (file.drift == 0) return;
        for (Span& span : spans) {
            for (Nanos* time : {&span.from, &span.to, &span.start, &span.end}) *time = file.trace_time(*time);
        }
        for (Note& note : extras_.notes) note.time = file.trace_time(note.time);
    });
    if (!sound) extras_ = {};
    return spans;
}

std::span<const CallEnd> BlockReader::call_ends(const Block& block) {
    call_ends_.clear();
    read(block, [&](std::string_view payload) {
        const TraceFile& file = trace_->files[block.file];
        decode_call_ends(file, as_stored(file, block).header, payload, call_ends_);
    });
    return call_ends_;
}

std::span<const Count> BlockReader::counts(const Block& block) {
    counts_.clear();
    read(block, [&](std::string_view payload) {
        VarintReader column(unpack_column(payload, 0, columns_[0]));
        for (uint32_t item = 0; item < block.header.items; item++) {
            const NameId name = trace_->files[block.file].name(column.read());
            counts_.push_back({name, column.read()});
        }
    });
    return counts_;
}

Sums BlockReader::sums(const Block& block) {
    Sums sums;
    read(block,
         [&](std::string_view payload) { sums = read_sums(payload, trace_->files[block.file].names); });
    return sums;
}

void BlockReader::verify(const Block& block) {
    read(block, [](std::string_view) {});
}

std::vector<BlockReader> readers_for_workers(const Trace& trace) {
    std::vector<BlockReader> readers;
    while (readers.size() < usable_cores()) readers.emplace_back(trace);
    return readers;
}

}  // namespace luge::trace
