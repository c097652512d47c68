// Varints as protobuf has them, and the error that a malformed block raises.
#pragma once

#include <protozero/varint.hpp>

#include <cstdint>
#include <iterator>
#include <stdexcept>
#include <string>
#include <string_view>

namespace luge::trace {

// A block is not what the format says. Readers count it as damage and go on with the next block.
class DamagedBlock : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

inline void append_varint(std::string& bytes, uint64_t value) {
    protozero::write_varint(std::back_inserter(bytes), value);
}

class VarintReader {
public:
    explicit VarintReader(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

    size_t remaining() const { return end_ - next_; }

    uint64_t read(uint64_t largest = UINT64_MAX) {
        try {
            uint64_t value = protozero::decode_varint(&next_, end_);
            if (value > largest) throw DamagedBlock("a number is out of range");
            return value;
        } catch (const protozero::exception&) {
            throw DamagedBlock("a number is malformed");
        }
    }

    // A length and that many bytes.
    std::string_view read_bytes() {
        size_t size = read();
        if (size > remaining()) throw DamagedBlock("a length is out of range");
        next_ += size;
        return {next_ - size, size};
    }

private:
    const char* next_;
    const char* end_;
};

}  // namespace luge::trace
