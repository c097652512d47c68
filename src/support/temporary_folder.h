// A folder that only this user can enter, and that is removed with all that is in it.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "support/error.h"

namespace luge {

class TemporaryFolder {
public:
    TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "luge-XXXXXX") {
        if (mkdtemp(path_.data()) == nullptr) throw Error("cannot make {}: {}", path_, errno_text());
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    std::filesystem::path path() const { return path_; }

private:
    std::string path_;
};

}  // namespace luge
