#include "formats/otf/plain_text.h"

#include <fnmatch.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "formats/staging.h"
#include "support/ascii.h"
#include "support/output.h"

namespace luge::formats {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\n'; }

bool is_plain(const fs::path& path) {
    if (path.extension() == ".z") return true;
    std::ifstream file(path, std::ios::binary);
    std::string chunk(64 << 10, '\0');
    char previous = '\n';
    while (file.read(chunk.data(), std::ssize(chunk)).gcount() > 0) {
        const std::string_view text(chunk.data(), file.gcount());
        if (text.starts_with(kByteOrderMark)) return false;
        for (const char letter : text) {
            if (letter == '\r' || (letter == '\n' && is_blank(previous)) ||
                (previous == '\n' && is_blank(letter)))
                return false;
            previous = letter;
        }
    }
    return previous == '\n';
}

// Events end with a leave, the end of a process, or the process that the library names when it closes the
// file.
bool may_be_last(std::string_view line, const fs::path& path) {
    if (path.extension() == ".events")
        return line.size() > 1 && (line[0] == '*' || line[0] == 'L' || line == "PE" || line == "PROCESSEND");
    if (path.extension() == ".def") return line.ends_with('"') && std::ranges::count(line, '"') % 2 == 0;
    return line.back() != ':' && line.back() != ',' && line.find(':') != std::string_view::npos;
}

void copy_as_plain(const fs::path& from, const fs::path& to, PlainText& result) {
    std::ifstream file(from, std::ios::binary);
    Output output(to);
    std::string line(kByteOrderMark.size(), '\0');
    if (!file.read(line.data(), std::ssize(line)) || line != kByteOrderMark) {
        file.clear();
        file.seekg(0);
    }
    line.clear();
    auto end_line = [&] {
        if (const std::string_view text = without_spaces_around(line); !text.empty()) {
            output.write(text);
            output.write("\n");
        }
        line.clear();
    };
    for (std::istreambuf_iterator<char> next(file), end; next != end; ++next) {
        if (*next == '\n' || *next == '\r')
            end_line();
        else
            line += *next;
    }
    if (const std::string_view last = without_spaces_around(line); !last.empty()) {
        result.unterminated.insert(to.filename());
        if (may_be_last(last, to))
            end_line();
        else
            result.cut.insert(to.filename());
    }
    output.flush();
}

}  // namespace

PlainText as_plain_text(const fs::path& anchor, const fs::path& scratch) {
    const std::string stem = anchor.stem();
    std::vector<fs::path> files = {anchor};
    std::error_code ignored;  // reading says what is wrong
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_of(anchor), ignored)) {
        const std::string name = entry.path().filename();
        if (name.starts_with(stem) && entry.is_regular_file(ignored) &&
            fnmatch(".+([0-9a-f]).@(def|events)?(.z)", &name[stem.size()], FNM_EXTMATCH) == 0)
            files.push_back(entry.path());
    }
    if (std::ranges::all_of(files, is_plain)) return {anchor};
    PlainText result{scratch / anchor.filename()};
    for (const fs::path& file : files) {
        if (is_plain(file))
            fs::create_symlink(fs::absolute(file), scratch / file.filename());
        else
            copy_as_plain(file, scratch / file.filename(), result);
    }
    return result;
}

}  // namespace luge::formats
