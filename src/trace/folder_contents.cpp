#include "trace/folder_contents.h"

#include <algorithm>
#include <array>

#include "trace/layout.h"

namespace luge::trace {

namespace fs = std::filesystem;

bool is_litter(const fs::path& path) {
    constexpr std::array<std::string_view, 9> kNames = {".DS_Store",   ".AppleDouble", ".localized",
                                                        "__MACOSX",    "Thumbs.db",    "desktop.ini",
                                                        "Desktop.ini", ".directory",   "@eaDir"};
    const std::string name = path.filename();
    return name.starts_with("._") || name.starts_with(".nfs0") || name.ends_with(":Zone.Identifier") ||
           std::ranges::count(kNames, name) > 0;
}

bool is_trace_file(const fs::directory_entry& entry) {
    std::error_code ignored;
    return entry.path().extension() == kFileSuffix && !is_litter(entry.path()) &&
           entry.is_regular_file(ignored);
}

std::optional<fs::path> foreign_file(const fs::path& folder) {
    // Another run may be moving things meanwhile, and what has gone is nobody's.
    auto is_ours = [](const fs::path& path) {
        std::error_code ignored;
        const fs::file_status status = fs::status(path, ignored);
        const std::string name = path.filename();
        if (is_litter(path) || !fs::exists(fs::symlink_status(path, ignored))) return true;
        if (fs::is_directory(status))
            return name.starts_with(kSnapshotPrefix) && !fs::is_symlink(path, ignored) && !foreign_file(path);
        // The recorder's buffers lie here if /dev/shm is too small.
        return name.starts_with("luge-channel-") ||
               std::ranges::count(std::array{kFileSuffix, kIndexSuffix, kPartialSuffix, kJobSuffix},
                                  path.extension().native()) > 0;
    };
    std::error_code error;
    const fs::directory_iterator entries(folder, error);
    if (error == std::errc::not_a_directory && fs::exists(folder)) return folder;
    if (error && error != std::errc::no_such_file_or_directory) throw fs::filesystem_error("opendir", error);
    for (const fs::directory_entry& entry : entries)
        if (!is_ours(entry.path())) return entry.path();
    return std::nullopt;
}

}  // namespace luge::trace
