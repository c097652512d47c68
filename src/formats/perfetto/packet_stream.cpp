#include "formats/perfetto/packet_stream.h"

#include <isa-l/igzip_lib.h>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <memory>

#include "support/error.h"
#include "support/parallel.h"

namespace luge::formats {
namespace {

constexpr uint32_t kCompressedPacketsField = 50;
// A few cores keep up with the one that encodes.
constexpr unsigned kMostInFlight = 4;

}  // namespace

void PacketStream::add(std::string_view packet) {
    if (packet.size() > kBatchBytes) {
        flush();
        return output_.write(packet);
    }
    if (batch_.size + packet.size() > kBatchBytes) end_batch();
    add_up_to(std::ranges::copy(packet, room()).out);
}

void PacketStream::flush() {
    if (batch_.size > 0) end_batch();
    while (!in_flight_.empty()) write_oldest();
}

// ISA-L writes zlib's format several times as fast as zlib does.
PacketStream::Batch PacketStream::compress(Batch batch) {
    constexpr size_t kTables = ISAL_DEF_LVL1_DEFAULT;
    constexpr size_t kMostGrowth = 1024;
    batch.workspace.resize(kTables + kBatchBytes + kMostGrowth);
    uint8_t* const deflated = batch.workspace.data() + kTables;
    const auto stream = std::make_unique<isal_zstream>();
    isal_deflate_stateless_init(stream.get());
    stream->level = 1;
    stream->level_buf = batch.workspace.data();
    stream->level_buf_size = kTables;
    stream->gzip_flag = IGZIP_ZLIB;
    stream->end_of_stream = 1;
    stream->next_in = reinterpret_cast<uint8_t*>(batch.packets.data());
    stream->avail_in = std::exchange(batch.size, 0);
    stream->next_out = deflated;
    stream->avail_out = batch.workspace.size() - kTables;
    if (const int result = isal_deflate_stateless(stream.get()); result != COMP_OK)
        throw Error("cannot compress the trace: ISA-L gave the error {}", result);

    batch.compressed.clear();
    protozero::pbf_writer file(batch.compressed);
    protozero::pbf_writer(file, kPacketField)
        .add_bytes(kCompressedPacketsField, reinterpret_cast<const char*>(deflated), stream->total_out);
    return batch;
}

void PacketStream::end_batch() {
    in_flight_.push_back(std::async(std::launch::async, compress, std::move(batch_)));
    batch_ = in_flight_.size() > std::min(usable_cores(), kMostInFlight) ? write_oldest() : Batch();
}

PacketStream::Batch PacketStream::write_oldest() {
    Batch batch = in_flight_.front().get();
    in_flight_.pop_front();
    output_.write(batch.compressed);
    return batch;
}

}  // namespace luge::formats
