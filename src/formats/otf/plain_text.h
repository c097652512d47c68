// OTF is text, which an editor or a checkout on Windows gives CRLF or a byte order mark. The OTF library
// reads neither.
#pragma once

#include <filesystem>

namespace luge::formats {

// The anchor of the same trace without them: this one, or that of a copy in the folder `scratch`.
std::filesystem::path as_plain_text(const std::filesystem::path& anchor,
                                    const std::filesystem::path& scratch);

}  // namespace luge::formats
