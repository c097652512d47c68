#include "formats/otf/archive.h"

#include <fnmatch.h>

#include <fstream>
#include <vector>

#include "support/error.h"
#include "support/text.h"

namespace luge::formats {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kOpenFiles = 64;
constexpr uint32_t kStreamBufferBytes = 256 << 10;
constexpr size_t kLongestText = kStreamBufferBytes / 8;  // escapes may make it four times as long
constexpr std::string_view kStagedBase = "trace";
constexpr const char* kStreamSuffix = ".+([0-9a-f]).@(def|events|marker|snaps|stats)?(.z)";

}  // namespace

OtfArchive::OtfArchive(const std::string& base, uint64_t ticks_per_second)
    : base_(base.ends_with(".otf") ? base.substr(0, base.rfind('.')) : base),
      staging_(anchor()),
      files_(OTF_FileManager_open(kOpenFiles)),
      writer_(OTF_Writer_open((staging_.folder() / kStagedBase).c_str(), 0, files_.get())) {
    if (!writer_) fail();
    errno = 0;
    otf_errno = OTF_NO_ERROR;
    OTF_Writer_setBufferSizes(writer(), kStreamBufferBytes);
    check(OTF_Writer_writeDefTimerResolution(writer(), 0, ticks_per_second));
}

void OtfArchive::add_process(uint32_t id, std::string_view name, uint32_t parent) const {
    check(OTF_Writer_writeDefProcess(writer(), 0, id, otf_text(name).c_str(), parent));
}

uint64_t OtfArchive::finish() {
    check(OTF_Writer_close(writer_.release()));
    check(otf_errno == OTF_NO_ERROR);
    std::ofstream(staging_.folder() / fmt::format("{}.otf", kStagedBase), std::ios::app).close();
    const uint64_t bytes = staging_.bytes();
    remove_earlier_streams();
    for (const fs::path& file :
         std::vector<fs::path>(fs::directory_iterator(staging_.folder()), fs::directory_iterator()))
        staging_.move_out(file.filename(), base_ + file.filename().string().substr(kStagedBase.size()));
    return bytes;
}

void OtfArchive::fail() const {
    throw Error("cannot write {}: {}", anchor(), errno_text(errno ? errno : EIO));
}

void OtfArchive::remove_earlier_streams() const {
    std::error_code ignored;
    if (!fs::is_regular_file(anchor(), ignored)) return;
    const std::string stem = fs::path(base_).filename();
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_of(anchor()), ignored)) {
        const std::string name = entry.path().filename();
        if (name.starts_with(stem) && fnmatch(kStreamSuffix, name.c_str() + stem.size(), FNM_EXTMATCH) == 0)
            fs::remove(entry, ignored);
    }
}

std::string otf_text(std::string_view bytes) { return printable(bytes.substr(0, kLongestText)); }

}  // namespace luge::formats
