// Opens an OTF2 archive so that cut files are safe to read.
//
// The library reads past the end of a cut file into whatever its buffer held before. So it is given a folder
// of links to the whole files, and of copies of the cut ones that are filled up with the mark for the end.
#pragma once

#include <otf2/otf2.h>

#include <filesystem>
#include <set>
#include <string>

#include "formats/handle.h"

namespace luge::formats {

class SealedReader {
public:
    enum class State : uint8_t { kWhole, kCut, kMissing };

    // Throws an Error if `anchor` is no anchor file.
    SealedReader(const std::filesystem::path& anchor, const std::filesystem::path& scratch);

    OTF2_Reader* get() const { return reader_.get(); }
    // A file is named by what follows the archive's name: `.def`, `/0.evt`.
    std::string path_of(const std::string& part) const { return base_ + part; }
    // Makes the file readable. The last record of a cut one may be made up in part.
    State admit(const std::string& part) const;
    // The locations that have a file of events.
    std::set<OTF2_LocationRef> stored_locations() const;

private:
    const std::string base_;
    const std::string sealed_base_;
    Handle<OTF2_Reader, OTF2_Reader_Close> reader_;
    uint64_t event_chunk_ = 0;
    uint64_t definition_chunk_ = 0;
};

}  // namespace luge::formats
