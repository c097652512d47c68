// What a descriptor of another process leads to, as far as that decides whether a signal cuts a transfer
// short.
#pragma once

#include <sys/stat.h>
#include <termios.h>

#include <optional>
#include <string>

#include "support/file.h"

namespace luge::recorder {

class Descriptor {
public:
    Descriptor(int pid, int tid, uint64_t number);

    bool is_file() const { return S_ISREG(status_.st_mode) || S_ISBLK(status_.st_mode); }
    bool is_pipe() const { return S_ISFIFO(status_.st_mode); }
    bool is_socket() const { return S_ISSOCK(status_.st_mode); }
    bool is_stream_socket() const { return is_tcp() || protocol() == "UNIX-STREAM"; }
    bool is_tcp() const;
    bool is_terminal() const;
    // A pseudoterminal's master has none; it would give those of the other side.
    bool has_terminal_settings() const;
    // Such as /dev/zero and /dev/urandom, which never wait but heed signals.
    bool is_memory_device() const;
    // A character device whose driver may do anything at a signal.
    bool is_unknown_device() const;
    bool blocks() const;
    // Whether a write waits until all of it has been taken.
    bool takes_all() const;

    // The settings and options are nothing if they cannot be read from outside the process.
    std::optional<termios> terminal_settings() const;
    template <typename T>
    std::optional<T> socket_option(int name) const {
        T value{};
        return read_option(name, &value, sizeof value) ? std::optional(value) : std::nullopt;
    }

private:
    std::string path(std::string_view folder) const;
    std::string protocol() const;
    File borrow() const;
    bool read_option(int name, void* value, unsigned size) const;

    int pid_, tid_, number_;
    struct stat status_ {};
};

}  // namespace luge::recorder
