#include "formats/staging.h"

#include <cstdlib>

#include "support/error.h"
#include "support/private_files.h"

namespace luge::formats {

namespace fs = std::filesystem;

Staging::Staging(const fs::path& result) {
    std::string pattern = folder_of(result) / "luge-partial-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot write {}: {}", result.string(), errno_text());
    folder_ = pattern;
}

Staging::~Staging() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
}

uint64_t Staging::bytes() const {
    uint64_t bytes = 0;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_))
        if (entry.is_regular_file()) bytes += entry.file_size();
    return bytes;
}

void Staging::move_out(const fs::path& name, const fs::path& to) const {
    std::error_code error;
    if (fs::is_other(to, error)) throw Error("cannot write {}: it is not an ordinary file", to.string());
    make_private(folder_ / name);
    fs::rename(folder_ / name, to, error);
    if (error == std::errc::cross_device_link)
        fs::copy(folder_ / name, to, fs::copy_options::overwrite_existing | fs::copy_options::recursive,
                 error);
    if (error) throw Error("cannot write {}: {}", to.string(), error.message());
}

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

fs::path path_for_staging(const fs::path& folder) {
    fs::path path = fs::weakly_canonical(fs::absolute(folder));
    while (path.has_relative_path() && (!path.has_filename() || !fs::exists(path.parent_path())))
        path = path.parent_path();
    return path;
}

}  // namespace luge::formats
