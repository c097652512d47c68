#include "formats/perfetto/packet_stream.h"

#include <isa-l/igzip_lib.h>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <array>
#include <span>

#include "support/error.h"

namespace luge::formats {
namespace {

constexpr uint32_t kCompressedPacketsField = 50;
constexpr size_t kMostGrowth = 1024;

// ISA-L writes zlib's format several times as fast as zlib does. Returns the size, or 0 if it fails.
size_t deflate(std::span<char> bytes, std::span<uint8_t> into) {
    std::array<uint8_t, ISAL_DEF_LVL1_DEFAULT> tables;
    isal_zstream stream;
    isal_deflate_stateless_init(&stream);
    stream.level = 1;
    stream.level_buf = tables.data();
    stream.level_buf_size = tables.size();
    stream.gzip_flag = IGZIP_ZLIB;
    stream.end_of_stream = 1;
    stream.next_in = reinterpret_cast<uint8_t*>(bytes.data());
    stream.avail_in = bytes.size();
    stream.next_out = into.data();
    stream.avail_out = into.size();
    return isal_deflate_stateless(&stream) == COMP_OK ? stream.total_out : 0;
}

}  // namespace

PacketStream::PacketStream(Output& output)
    : output_(output),
      batch_(kBatchBytes),
      full_batch_(kBatchBytes),
      deflated_(kBatchBytes + kMostGrowth),
      compressor_([this](const std::stop_token& stop) { compress_batches(stop); }) {}

void PacketStream::add(std::string_view packet) {
    if (packet.size() > kBatchBytes) {
        flush();
        return output_.write(packet);
    }
    if (size_ + packet.size() > kBatchBytes) end_batch();
    add_up_to(std::ranges::copy(packet, room()).out);
}

void PacketStream::flush() {
    if (size_ > 0) end_batch();
    write_compressed();
}

void PacketStream::end_batch() {
    write_compressed();
    std::lock_guard lock(mutex_);
    batch_.swap(full_batch_);
    full_size_ = std::exchange(size_, 0);
    has_result_ = true;
    changed_.notify_all();
}

void PacketStream::write_compressed() {
    if (!std::exchange(has_result_, false)) return;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return full_size_ == 0; });
    if (deflated_size_ == 0) throw Error("cannot compress the trace");
    std::string packet;
    protozero::pbf_writer file(packet);
    protozero::pbf_writer(file, kPacketField)
        .add_bytes(kCompressedPacketsField, reinterpret_cast<const char*>(deflated_.data()), deflated_size_);
    output_.write(packet);
}

void PacketStream::compress_batches(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return full_size_ > 0; })) {
        deflated_size_ = deflate(std::span(full_batch_).first(full_size_), deflated_);
        full_size_ = 0;
        changed_.notify_all();
    }
}

}  // namespace luge::formats
