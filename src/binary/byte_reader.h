// Reads little-endian values from bytes that nobody has checked.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace luge::binary {

// The value at an offset, or zeros if it does not fit.
template <typename T>
T load(std::span<const uint8_t> bytes, uint64_t offset = 0) {
    T value{};
    if (offset <= bytes.size() && sizeof value <= bytes.size() - offset)
        std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
}

// The text from an offset up to a zero byte, or nothing if there is no such byte.
inline std::string_view text_at(std::span<const uint8_t> bytes, uint64_t offset) {
    if (offset >= bytes.size()) return {};
    std::string_view rest(reinterpret_cast<const char*>(bytes.data()) + offset, bytes.size() - offset);
    size_t end = rest.find('\0');
    return end == std::string_view::npos ? std::string_view() : rest.substr(0, end);
}

// Reading past the end yields zeros and makes ok() false for good, so a parser checks once, when it is done.
class ByteReader {
public:
    ByteReader(std::span<const uint8_t> bytes, uint64_t address) : bytes_(bytes), address_(address) {}

    bool ok() const { return ok_; }
    bool at_end() const { return bytes_.empty(); }
    uint64_t address() const { return address_; }
    std::span<const uint8_t> rest() const { return bytes_; }

    void fail() {
        ok_ = false;
        bytes_ = {};
    }

    // A reader of the next `size` bytes, which this one skips.
    ByteReader take(uint64_t size) {
        if (size > bytes_.size()) fail();
        ByteReader part(bytes_.first(ok_ ? size : 0), address_);
        part.ok_ = ok_;
        bytes_ = bytes_.subspan(part.bytes_.size());
        address_ += size;
        return part;
    }

    template <typename T>
    T read() {
        return load<T>(take(sizeof(T)).bytes_);
    }

    std::string_view read_text() {
        std::string_view text = text_at(bytes_, 0);
        if (take(text.size()); read<uint8_t>() != 0) fail();
        return text;
    }

    uint64_t read_uleb() { return read_leb(false); }
    int64_t read_sleb() { return static_cast<int64_t>(read_leb(true)); }

    // A pointer in one of the DW_EH_PE_* encodings of unwind and exception tables.
    uint64_t read_encoded(uint8_t encoding);
    static constexpr uint8_t kOmitted = 0xff;

private:
    uint64_t read_leb(bool is_signed) {
        uint64_t value = 0;
        for (uint64_t shift = 0;; shift += 7) {
            auto byte = read<uint8_t>();
            if (shift < 64) value |= uint64_t{byte & 0x7fU} << shift;
            if (byte & 0x80) continue;
            if (is_signed && (byte & 0x40) && shift + 7 < 64) value |= ~uint64_t{0} << (shift + 7);
            return value;
        }
    }

    std::span<const uint8_t> bytes_;
    uint64_t address_;
    bool ok_ = true;
};

}  // namespace luge::binary
