// Where debug files are kept, and how to tell that one belongs to a file.
#include "binary/debug_files.h"

#include <lzma.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdlib>
#include <vector>

#include "binary/byte_reader.h"
#include "support/error.h"

namespace luge::binary {
namespace {

using Path = std::filesystem::path;

std::vector<Path> debug_folders() {
    std::vector<Path> folders;
    const char* variable = std::getenv("LUGE_DEBUG_PATH");
    for (std::string_view rest = variable ? variable : ""; !rest.empty();) {
        std::string_view folder = rest.substr(0, rest.find(':'));
        if (!folder.empty()) folders.emplace_back(folder);
        rest.remove_prefix(std::min(rest.size(), folder.size() + 1));
    }
    folders.emplace_back("/usr/lib/debug");
    return folders;
}

// The paths at which to look for a debug file called `name` that belongs to the file at `path`.
std::vector<Path> candidates_for(const Path& path, const Path& name) {
    std::error_code ignored;
    Path home =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored).parent_path();
    std::vector<Path> candidates = {home / name, home / ".debug" / name};
    for (const Path& folder : debug_folders()) {
        candidates.push_back(folder / home.relative_path() / name);
        candidates.push_back(folder / name);
    }
    return candidates;
}

}  // namespace

std::optional<ElfFile> try_to_open(const Path& path) {
    // Most candidates are missing, and the first exception of a process is slow.
    if (access(path.c_str(), R_OK) != 0) return std::nullopt;
    try {
        return ElfFile(path);
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::optional<ElfFile> find_debug_file(const Path& path, std::string_view build_id) {
    if (build_id.size() < 4) return std::nullopt;
    std::vector<Path> candidates;
    for (const Path& folder : debug_folders())
        candidates.push_back(folder /
                             fmt::format(".build-id/{}/{}.debug", build_id.substr(0, 2), build_id.substr(2)));
    for (Path& candidate : candidates_for(path, path.filename().string() + ".debug"))
        candidates.push_back(std::move(candidate));
    for (const Path& candidate : candidates)
        if (auto found = try_to_open(candidate); found && found->build_id() == build_id) return found;
    return std::nullopt;
}

std::optional<ElfFile> find_debug_file(const ElfFile& file) {
    std::string build_id = file.build_id();
    if (auto found = find_debug_file(file.path(), build_id)) return found;

    const Section* link = file.find_section(".gnu_debuglink");
    std::string_view name = link ? text_at(link->bytes, 0) : "";
    if (name.empty()) return std::nullopt;
    auto checksum = load<uint32_t>(link->bytes, (name.size() + 4) & ~size_t{3});
    for (const Path& candidate : candidates_for(file.path(), Path(name).filename())) {
        auto found = try_to_open(candidate);
        if (!found || found->identity() == file.identity()) continue;
        if (!build_id.empty() && found->build_id() == build_id) return found;
        if (crc32_z(0, found->contents().data(), found->contents().size()) == checksum) return found;
    }
    return std::nullopt;
}

std::optional<ElfFile> read_mini_debug_info(const ElfFile& file) {
    constexpr size_t kLargest = size_t{256} << 20;
    const Section* section = file.find_section(".gnu_debugdata");
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!section || lzma_stream_decoder(&stream, kLargest, 0) != LZMA_OK) return std::nullopt;
    stream.next_in = section->bytes.data();
    stream.avail_in = section->bytes.size();
    std::vector<uint8_t> contents;
    lzma_ret status = LZMA_OK;
    while (status == LZMA_OK && stream.avail_out == 0 && contents.size() < kLargest) {
        contents.resize(contents.size() * 2 + 65536);
        stream.next_out = contents.data() + stream.total_out;
        stream.avail_out = contents.size() - stream.total_out;
        status = lzma_code(&stream, LZMA_FINISH);
    }
    contents.resize(stream.total_out);
    lzma_end(&stream);
    if (status != LZMA_STREAM_END) return std::nullopt;
    try {
        return ElfFile(file.path(), std::move(contents));
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace luge::binary
