#include "support/private_files.h"

#include <fcntl.h>
#include <sys/stat.h>

namespace luge {

namespace fs = std::filesystem;

void make_folders_for(const fs::path& path) {
    fs::path folder;
    for (const fs::path& name : path.parent_path()) mkdir((folder /= name).c_str(), S_IRWXU);
}

File create_private_file(const fs::path& path) {
    make_folders_for(path);
    File file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR));
    // A file that was there has kept its mode. A device or a pipe is not Luge's to change.
    if (struct stat status{}; file && fstat(file.descriptor(), &status) == 0 && S_ISREG(status.st_mode))
        fchmod(file.descriptor(), status.st_mode & S_IRWXU);
    return file;
}

void make_private(const fs::path& path) {
    std::error_code ignored;  // some file systems have no modes
    fs::permissions(path, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove, ignored);
    for (const fs::directory_entry& entry : fs::directory_iterator(path, ignored)) make_private(entry.path());
}

}  // namespace luge
