// The one way to report bad input or a failure: throw an Error whose text names the cause and, where there
// is one, the remedy. The command line prints it after "luge: ".
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace luge {

class Error : public std::runtime_error {
public:
    template <typename... Args>
    explicit Error(fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// The command line was wrong, rather than the work failing.
class UsageError : public Error {
public:
    using Error::Error;
};

inline std::string errno_text(int code = errno) { return std::generic_category().message(code); }

}  // namespace luge
