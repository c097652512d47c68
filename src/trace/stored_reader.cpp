#include "trace/stored_reader.h"

#include <numeric>

#include "trace/block.h"
#include "trace/call_end_block.h"
#include "trace/event_decoder.h"

namespace luge::trace {

StoredReader::StoredReader(const File& file, const FileIndex& index) : file_(file) {
    if (!index.names.empty()) names_.names.resize(index.names.rbegin()->first + 1);
    std::iota(names_.names.begin(), names_.names.end(), 0);
}

std::span<const Span> StoredReader::spans(const StoredBlock& block, bool ends_track) {
    const std::string_view payload = read_payload(file_, block, payload_);
    EventColumns columns;
    for (size_t index = 0; index < kEventColumns; index++)
        columns[index] = unpack_column(payload, index, columns_[index]);
    Block placed{block};
    placed.ends_track = ends_track;
    SpanExtras extras;
    return decode_events(names_, placed, columns, spans_, extras);
}

std::span<const CallEnd> StoredReader::call_ends(const StoredBlock& block) {
    decode_call_ends(names_, block.header, read_payload(file_, block, payload_), call_ends_);
    return call_ends_;
}

}  // namespace luge::trace
