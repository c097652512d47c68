// Claims disk space ahead of a growing file, so that its writer learns of a full disk while there is still
// room to say so.
#pragma once

#include <cstdint>

#include "support/file.h"

namespace luge::trace {

class DiskRoom {
public:
    explicit DiskRoom(const File& file);

    // How large the file could become at present, within the process's limit on file sizes.
    uint64_t largest_size() const;
    // Whether the file can grow to that size. If not, errno says why.
    bool claim(uint64_t size);
    // Cuts the file to that size, which gives back all that was claimed beyond it.
    void cut(uint64_t size);
    // For when the File stands for another file.
    void forget() { claimed_ = 0; }

private:
    bool allocate(uint64_t size);

    const File& file_;
    uint64_t claimed_ = 0;
};

}  // namespace luge::trace
