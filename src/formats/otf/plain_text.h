// OTF is text, to which an editor or a checkout on Windows gives CRLF, a byte order mark, blanks or empty
// lines, or from which it takes the last newline. The OTF library reads none of that.
#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace luge::formats {

struct PlainText {
    std::filesystem::path anchor;  // the one that was given, or that of a copy
    // The names of the files without a last newline. The last line is left out if no whole file would end so.
    std::set<std::string> unterminated, cut;
};

// A copy goes to the folder `scratch`.
PlainText as_plain_text(const std::filesystem::path& anchor, const std::filesystem::path& scratch);

}  // namespace luge::formats
