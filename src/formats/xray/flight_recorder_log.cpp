// A flight recorder's log is a run of buffers from a ring, each of one thread, in no useful order.
#include <algorithm>
#include <array>
#include <cstring>
#include <tuple>

#include "formats/xray/log_reader.h"
#include "trace/arguments.h"

namespace luge::formats::xray {
namespace {

enum class Metadata : uint8_t {
    kNewBuffer,
    kEndOfBuffer,
    kCpu,
    kTickReset,
    kClockTime,
    kCustomEvent,
    kArgument,
    kExtents,
    kTypedEvent,
    kProcess,
};

constexpr size_t kFunctionBytes = 8;
constexpr size_t kMetadataBytes = 16;
constexpr uint16_t kFirstVersionWithExtents = 2;
constexpr uint16_t kFirstVersionWithEventDeltas = 5;

struct Record {
    std::array<char, kMetadataBytes> bytes{};

    bool is_metadata() const { return (bytes[0] & 1) != 0; }
    Metadata kind() const { return static_cast<Metadata>(static_cast<uint8_t>(bytes[0]) >> 1); }
    template <typename T>
    T at(size_t offset) const {
        T value;
        std::memcpy(&value, &bytes[offset], sizeof value);
        return value;
    }
};

// Reads a part of the file through a buffer of bounded size.
class Cursor {
public:
    Cursor(const File& file, uint64_t offset, uint64_t end, size_t read_size)
        : file_(file), offset_(offset), end_(end), read_size_(read_size) {}

    bool at_end() const { return offset_ >= end_; }

    // Moves past `size` bytes and returns at most kMaxValueBytes of them, or nothing if there are fewer.
    std::optional<std::string_view> take(uint64_t size) {
        if (size > end_ - offset_) return std::nullopt;
        const size_t kept = std::min<uint64_t>(size, trace::kMaxValueBytes);
        if (offset_ + kept > start_ + bytes_.size()) {
            start_ = offset_;
            bytes_.resize(std::min<uint64_t>(std::max(read_size_, kept), end_ - offset_));
            if (file_.read_at(start_, bytes_) < bytes_.size()) return std::nullopt;
        }
        return std::string_view(bytes_).substr(std::exchange(offset_, offset_ + size) - start_, kept);
    }

    std::optional<Record> next() {
        Record record;
        for (size_t done = 0; done < (record.is_metadata() ? kMetadataBytes : kFunctionBytes);
             done += kFunctionBytes) {
            const std::optional<std::string_view> part = take(kFunctionBytes);
            if (!part) return std::nullopt;
            part->copy(&record.bytes[done], kFunctionBytes);
        }
        return record;
    }

private:
    const File& file_;
    uint64_t offset_;
    const uint64_t end_;
    const size_t read_size_;
    uint64_t start_ = 0;  // of bytes_
    std::string bytes_;
};

struct Buffer {
    uint32_t pid = 0;
    uint32_t tid = 0;
    uint64_t microseconds = 0;
    uint64_t ticks = 0;
    uint64_t offset = 0;
    uint64_t end = 0;

    auto order() const { return std::tie(pid, tid, microseconds, ticks, offset); }
};

// Returns false unless the buffer starts with the records that XRay always writes first.
bool read_preamble(const File& file, const Header& header, Buffer& buffer) {
    constexpr size_t kMostRecords = 4;
    Cursor cursor(file, buffer.offset, buffer.end, kMostRecords * kMetadataBytes);
    for (size_t index = 0; index < kMostRecords; index++) {
        const std::optional<Record> record = cursor.next();
        if (!record || !record->is_metadata() || (index == 0) != (record->kind() == Metadata::kNewBuffer))
            return false;
        if (index == 0) buffer.tid = header.version == 1 ? record->at<uint16_t>(1) : record->at<uint32_t>(1);
        if (record->kind() == Metadata::kClockTime)
            buffer.microseconds = record->at<uint64_t>(1) * 1'000'000 + record->at<uint32_t>(9);
        if (record->kind() == Metadata::kProcess) buffer.pid = record->at<uint32_t>(1);
        if (record->kind() == Metadata::kCpu) {
            buffer.ticks = record->at<uint64_t>(3);
            return true;
        }
    }
    return false;
}

std::vector<Buffer> find_buffers(const File& file, const Header& header, Faults& faults) {
    std::vector<Buffer> buffers;
    const uint64_t file_size = file.size();
    for (uint64_t offset = sizeof(Header); offset < file_size;) {
        uint64_t size = header.buffer_bytes;
        if (header.version >= kFirstVersionWithExtents) {
            const std::optional<Record> extents = Cursor(file, offset, file_size, kMetadataBytes).next();
            if (!extents || !extents->is_metadata() || extents->kind() != Metadata::kExtents) {
                faults.is_cut = !extents;
                faults.damaged_regions += extents.has_value();
                break;
            }
            size = extents->at<uint64_t>(1);
            offset += kMetadataBytes;
        } else if (size < kMetadataBytes) {
            faults.damaged_regions++;
            break;
        }
        faults.is_cut = size > file_size - offset;
        Buffer buffer{.offset = offset, .end = offset + std::min(size, file_size - offset)};
        offset = buffer.end;
        if (read_preamble(file, header, buffer))
            buffers.push_back(buffer);
        else if (!faults.is_cut && size > 0)
            faults.damaged_regions++;
    }
    std::ranges::sort(buffers, {}, &Buffer::order);
    return buffers;
}

class BufferReader {
public:
    BufferReader(const File& file, const Header& header, const Buffer& buffer, const Visit& visit)
        : header_(header),
          buffer_(buffer),
          visit_(visit),
          cursor_(file, buffer.offset, buffer.end, 64 << 10) {}

    // Returns false if damage stopped it before the buffer's end.
    bool read() {
        bool is_sound = true;
        while (is_sound && !is_over_ && !cursor_.at_end()) {
            const std::optional<Record> record = cursor_.next();
            is_sound = record && (record->is_metadata() ? take_metadata(*record) : take_function(*record));
        }
        release();
        return is_sound;
    }

private:
    Event event(Event::Sort sort, uint32_t function = 0) const {
        return {.sort = sort, .pid = buffer_.pid, .tid = buffer_.tid, .function = function, .ticks = ticks_};
    }

    void release() {
        if (held_) visit_(*held_);
        held_.reset();
    }

    bool take_function(const Record& record) {
        const auto word = record.at<uint32_t>(0);
        const auto step = static_cast<Step>(word >> 1 & 7);
        if (step > Step::kEntryWithArgument || word >> 4 == 0) return false;
        release();
        ticks_ += record.at<uint32_t>(4);
        held_ = event(sort_of(step), word >> 4);
        return true;
    }

    bool take_metadata(const Record& record) {
        switch (record.kind()) {
            case Metadata::kNewBuffer:
            case Metadata::kClockTime:
            case Metadata::kProcess:
                return true;
            case Metadata::kEndOfBuffer:
                is_over_ = true;
                return header_.version < kFirstVersionWithExtents;
            case Metadata::kCpu:
                ticks_ = record.at<uint64_t>(3);
                return true;
            case Metadata::kTickReset:
                ticks_ = record.at<uint64_t>(1);
                return true;
            case Metadata::kArgument:
                if (held_ && !held_->argument) held_->argument = record.at<uint64_t>(1);
                return true;
            case Metadata::kCustomEvent:
            case Metadata::kTypedEvent:
                return take_payload(record);
            default:
                return false;
        }
    }

    bool take_payload(const Record& record) {
        const auto size = record.at<int32_t>(1);
        const std::optional<std::string_view> data = size < 0 ? std::nullopt : cursor_.take(size);
        if (!data) return false;
        const bool is_typed = record.kind() == Metadata::kTypedEvent;
        const bool has_delta = is_typed || header_.version >= kFirstVersionWithEventDeltas;
        if (has_delta) ticks_ += record.at<int32_t>(5);
        Event found = event(is_typed ? Event::Sort::kTyped : Event::Sort::kCustom);
        if (is_typed) found.type = record.at<uint16_t>(9);
        if (!has_delta) found.ticks = record.at<uint64_t>(5);
        found.data = *data;
        found.data_size = size;
        release();
        visit_(found);
        return true;
    }

    const Header& header_;
    const Buffer& buffer_;
    const Visit& visit_;
    Cursor cursor_;
    uint64_t ticks_ = 0;
    std::optional<Event> held_;  // until it is known whether an argument follows
    bool is_over_ = false;
};

}  // namespace

Faults read_flight_recorder_log(const File& file, const Header& header, const Visit& visit) {
    Faults faults;
    for (const Buffer& buffer : find_buffers(file, header, faults)) {
        const bool is_sound = BufferReader(file, header, buffer, visit).read();
        faults.damaged_regions += !is_sound && !(faults.is_cut && buffer.end == file.size());
    }
    return faults;
}

}  // namespace luge::formats::xray
