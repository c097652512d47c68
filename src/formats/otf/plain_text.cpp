#include "formats/otf/plain_text.h"

#include <fnmatch.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "formats/staging.h"
#include "support/output.h"

namespace luge::formats {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

bool is_plain(const fs::path& path) {
    if (path.extension() == ".z") return true;
    std::ifstream file(path, std::ios::binary);
    std::string chunk(64 << 10, '\0');
    while (file.read(chunk.data(), std::ssize(chunk)).gcount() > 0) {
        const std::string_view text(chunk.data(), file.gcount());
        if (text.starts_with(kByteOrderMark) || text.find('\r') != std::string_view::npos) return false;
    }
    return true;
}

void copy_as_plain(const fs::path& from, const fs::path& to) {
    std::ifstream file(from, std::ios::binary);
    Output output(to);
    std::string start(kByteOrderMark.size(), '\0');
    if (!file.read(start.data(), std::ssize(start)) || start != kByteOrderMark) {
        file.clear();
        file.seekg(0);
    }
    char previous = 0;
    for (std::istreambuf_iterator<char> next(file), end; next != end; ++next) {
        const char letter = *next;
        if (letter != '\n' || previous != '\r')
            output.write(letter == '\r' ? "\n" : std::string_view(&letter, 1));
        previous = letter;
    }
    output.flush();
}

}  // namespace

fs::path as_plain_text(const fs::path& anchor, const fs::path& scratch) {
    const std::string stem = anchor.stem();
    std::vector<fs::path> files = {anchor};
    std::error_code ignored;  // reading says what is wrong
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_of(anchor), ignored)) {
        const std::string name = entry.path().filename();
        if (name.starts_with(stem) && entry.is_regular_file(ignored) &&
            fnmatch(".+([0-9a-f]).@(def|events)?(.z)", &name[stem.size()], FNM_EXTMATCH) == 0)
            files.push_back(entry.path());
    }
    if (std::ranges::all_of(files, is_plain)) return anchor;
    for (const fs::path& file : files) {
        if (is_plain(file))
            fs::create_symlink(fs::absolute(file), scratch / file.filename());
        else
            copy_as_plain(file, scratch / file.filename());
    }
    return scratch / anchor.filename();
}

}  // namespace luge::formats
