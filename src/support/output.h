// Where a command's result goes: a file, or standard output.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>

#include "support/file.h"

namespace luge {

// Whoever read the output has gone, as `head` does. That is no failure, and needs no message.
struct OutputClosed {};

class Output {
public:
    // `-` is standard output. A file is private, and its folders are made. Throws an Error if that fails.
    explicit Output(const std::string& path);

    // write(), print() and flush() throw an Error or OutputClosed if writing fails.
    void write(std::string_view bytes) {
        buffer_.append(bytes);
        if (buffer_.size() >= kBufferBytes) flush();
    }
    template <typename... Args>
    void print(fmt::format_string<Args...> format, Args&&... args) {
        fmt::format_to(fmt::appender(buffer_), format, std::forward<Args>(args)...);
        if (buffer_.size() >= kBufferBytes) flush();
    }
    // Call this at the end: the destructor could not report a failure.
    void flush();

    uint64_t bytes_written() const { return bytes_written_; }
    bool is_terminal() const;
    // Nothing if lines may be of any length.
    std::optional<size_t> width() const;
    bool wants_colour() const;

private:
    static constexpr size_t kBufferBytes = 64 << 10;

    std::string name_;
    File file_;
    fmt::memory_buffer buffer_;
    uint64_t bytes_written_ = 0;
};

}  // namespace luge
