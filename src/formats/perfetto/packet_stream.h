// Gathers the packets of a Perfetto trace into batches, which another thread compresses.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

#include "support/output.h"

namespace luge::formats {

class PacketStream {
public:
    static constexpr uint32_t kPacketField = 1;  // of the file
    static constexpr size_t kRoom = 128;

    explicit PacketStream(Output& output);

    // A packet of at most kRoom bytes can be made in place, from room() up to `end`.
    char* room() { return batch_.data() + size_; }
    void add_up_to(const char* end) {
        size_ = end - batch_.data();
        if (size_ > kBatchBytes - kRoom) end_batch();
    }
    void add(std::string_view packet);
    void flush();

private:
    // Perfetto takes compressed packets of up to 512 KB.
    static constexpr size_t kBatchBytes = 480 << 10;

    void end_batch();
    void write_compressed();
    void compress_batches(const std::stop_token& stop);

    Output& output_;
    std::vector<char> batch_;
    size_t size_ = 0;

    bool has_result_ = false;  // or will have, once the compressor is done

    std::condition_variable_any changed_;
    std::mutex mutex_;      // guards the full batch, the deflated one and their sizes
    size_t full_size_ = 0;  // 0 once it is compressed
    std::vector<char> full_batch_;
    std::vector<uint8_t> deflated_;
    size_t deflated_size_ = 0;
    std::jthread compressor_;
};

}  // namespace luge::formats
