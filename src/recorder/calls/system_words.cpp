#include "recorder/calls/system_words.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/un.h>

#include <cstring>

namespace luge::recorder {
namespace {

template <typename Address>
Address address_in(std::string_view bytes) {
    Address address{};
    std::memcpy(&address, bytes.data(), std::min(sizeof address, bytes.size()));
    return address;
}

}  // namespace

std::string error_name(int64_t code) {
    const char* name = strerrorname_np(static_cast<int>(code));
    return name != nullptr ? name : std::to_string(code);
}

std::string open_flags_text(int flags) {
    // A flag comes before those that it includes.
    constexpr std::pair<int, const char*> kFlags[] = {
        {O_CREAT, "O_CREAT"},         {O_EXCL, "O_EXCL"},         {O_TRUNC, "O_TRUNC"},
        {O_APPEND, "O_APPEND"},       {O_NONBLOCK, "O_NONBLOCK"}, {O_SYNC, "O_SYNC"},
        {O_DSYNC, "O_DSYNC"},         {O_DIRECT, "O_DIRECT"},     {O_TMPFILE, "O_TMPFILE"},
        {O_DIRECTORY, "O_DIRECTORY"}, {O_NOFOLLOW, "O_NOFOLLOW"}, {O_NOCTTY, "O_NOCTTY"},
        {O_NOATIME, "O_NOATIME"},     {O_PATH, "O_PATH"},         {O_CLOEXEC, "O_CLOEXEC"}};
    std::string text = (flags & O_RDWR) != 0 ? "O_RDWR" : (flags & O_WRONLY) != 0 ? "O_WRONLY" : "O_RDONLY";
    flags &= ~O_ACCMODE;
    for (const auto& [flag, name] : kFlags) {
        if ((flags & flag) != flag) continue;
        text.append("|").append(name);
        flags &= ~flag;
    }
    return flags != 0 ? fmt::format("{}|{:#x}", text, flags) : text;
}

std::string socket_address_text(std::string_view bytes) {
    char host[INET6_ADDRSTRLEN] = "";
    if (bytes.size() <= sizeof(sa_family_t)) return {};
    switch (address_in<sa_family_t>(bytes)) {
        case AF_INET: {
            const auto address = address_in<sockaddr_in>(bytes);
            inet_ntop(AF_INET, &address.sin_addr, host, sizeof host);
            return fmt::format("{}:{}", host, ntohs(address.sin_port));
        }
        case AF_INET6: {
            const auto address = address_in<sockaddr_in6>(bytes);
            inet_ntop(AF_INET6, &address.sin6_addr, host, sizeof host);
            return fmt::format("[{}]:{}", host, ntohs(address.sin6_port));
        }
        case AF_UNIX: {
            const std::string_view path = bytes.substr(offsetof(sockaddr_un, sun_path));
            return fmt::format("{}{}", path[0] == 0 ? '@' : path[0], path.substr(1, path.find('\0', 1) - 1));
        }
        default:
            return {};
    }
}

}  // namespace luge::recorder
