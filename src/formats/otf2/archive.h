// Writes the files of an OTF2 archive: BASE.otf2, BASE.def, and a folder BASE with two for each location.
#pragma once

#include <otf2/otf2.h>

#include <string>

#include "formats/handle.h"
#include "formats/staging.h"

namespace luge::formats {

class Otf2Archive {
public:
    static constexpr size_t kLongestText = 512 << 10;

    // `base` may end in `.otf2`. All methods throw an Error if they fail, or would replace other files.
    explicit Otf2Archive(const std::string& base);

    OTF2_GlobalDefWriter* definitions() const { return definitions_; }
    OTF2_EvtWriter* open_location(OTF2_LocationRef location) const;
    // Returns the number of its events.
    uint64_t close_location(OTF2_LocationRef location) const;
    // Throws if a function of the library has failed.
    void check(OTF2_ErrorCode result) const {
        if (result != OTF2_SUCCESS) fail(result);
    }
    // Replaces any earlier archive with this base, and returns the size.
    uint64_t finish();

    std::string anchor() const { return base_ + ".otf2"; }

private:
    // Keeps the library from printing its errors, and remembers the first, which it does not always return.
    class Errors {
    public:
        Errors();
        Errors(const Errors&) = delete;
        Errors& operator=(const Errors&) = delete;
        ~Errors();

        OTF2_ErrorCode first = OTF2_SUCCESS;
    };

    [[noreturn]] void fail(OTF2_ErrorCode result) const;
    void refuse_other_files() const;

    const std::string base_;
    const Staging staging_;
    Errors errors_;
    Handle<OTF2_Archive, OTF2_Archive_Close> archive_;
    OTF2_GlobalDefWriter* definitions_ = nullptr;
};

}  // namespace luge::formats
