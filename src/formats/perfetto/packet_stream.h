// Gathers the packets of a Perfetto trace into batches, which other cores compress.
#pragma once

#include <deque>
#include <future>
#include <string>
#include <string_view>
#include <vector>

#include "support/output.h"

namespace luge::formats {

class PacketStream {
public:
    static constexpr uint32_t kPacketField = 1;  // of the file
    static constexpr size_t kRoom = 128;

    explicit PacketStream(Output& output) : output_(output) {}

    // A packet of at most kRoom bytes can be made in place, from room() up to `end`.
    char* room() { return batch_.packets.data() + batch_.size; }
    void add_up_to(const char* end) {
        batch_.size = end - batch_.packets.data();
        if (batch_.size > kBatchBytes - kRoom) end_batch();
    }
    void add(std::string_view packet);
    void flush();

private:
    // Perfetto takes compressed packets of up to 512 KB.
    static constexpr size_t kBatchBytes = 480 << 10;

    // These are used again, since fresh memory costs more than the compression.
    struct Batch {
        std::vector<char> packets = std::vector<char>(kBatchBytes);
        size_t size = 0;
        std::vector<uint8_t> workspace;
        std::string compressed;  // as one packet
    };

    static Batch compress(Batch batch);
    void end_batch();
    Batch write_oldest();

    Output& output_;
    Batch batch_;
    std::deque<std::future<Batch>> in_flight_;
};

}  // namespace luge::formats
