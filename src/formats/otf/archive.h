// Writes the files of an OTF trace: BASE.otf, BASE.0.def, and BASE.N.events for each process.
#pragma once

#include <otf.h>

#include <cerrno>
#include <string>
#include <string_view>

#include "formats/handle.h"
#include "formats/staging.h"

namespace luge::formats {

class OtfArchive {
public:
    // `base` may end in `.otf`. All methods throw an Error if they fail.
    OtfArchive(const std::string& base, uint64_t ticks_per_second);

    OTF_Writer* writer() const { return writer_.get(); }
    // Throws if a function of the library has failed. The library ignores a failure to close a file, which
    // only errno shows.
    void check(int result) const {
        if (result == 0 || errno == ENOSPC || errno == EFBIG || errno == EDQUOT || errno == EIO) fail();
    }
    // The library gives each process a stream to itself, so only its own times must not decrease.
    void add_process(uint32_t id, std::string_view name, uint32_t parent = 0) const;
    // Replaces any earlier trace with this base, and returns the size.
    uint64_t finish();

    std::string anchor() const { return base_ + ".otf"; }

private:
    [[noreturn]] void fail() const;
    void remove_earlier_streams() const;

    const std::string base_;
    const Staging staging_;
    Handle<OTF_FileManager, OTF_FileManager_close> files_;
    Handle<OTF_Writer, OTF_Writer_close> writer_;
};

// Text that fits one record. The library makes a space of each double quote in it.
std::string otf_text(std::string_view bytes);

}  // namespace luge::formats
