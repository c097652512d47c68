// The system's values as a programmer writes them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace luge::recorder {

// `ENOENT`
std::string error_name(int64_t code);
// `O_WRONLY|O_CREAT`
std::string open_flags_text(int flags);
// `127.0.0.1:80`, `[::1]:80`, a path, or `@name`. Empty for a socket without a name or of another family.
std::string socket_address_text(std::string_view bytes);

}  // namespace luge::recorder
