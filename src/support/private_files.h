// What Luge writes tells much about a program and its user, so only its owner may read it.
#pragma once

#include <filesystem>

#include "support/file.h"

namespace luge {

// Makes the missing folders on the way to `path`. Writing the file says what is wrong, if that fails.
void make_folders_for(const std::filesystem::path& path);

// Opens an empty file for writing, and makes its folders. On a failure it is not open, and errno says why.
File create_private_file(const std::filesystem::path& path);

// Takes all rights from the group and from others, also to what a folder holds.
void make_private(const std::filesystem::path& path);

}  // namespace luge
