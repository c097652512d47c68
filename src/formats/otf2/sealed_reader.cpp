#include "formats/otf2/sealed_reader.h"

#include <fcntl.h>

#include <array>
#include <charconv>

#include "support/error.h"
#include "support/file.h"

namespace luge::formats {
namespace {

namespace fs = std::filesystem;

constexpr char kEndOfFile = 2;
constexpr char kEndOfBuffer = 1;

bool is_whole(const File& file) {
    std::array<char, 2> last{};
    return file.size() >= last.size() && file.read_at(file.size() - last.size(), last) == last.size() &&
           last == std::array{kEndOfFile, kEndOfBuffer};
}

}  // namespace

SealedReader::SealedReader(const fs::path& anchor, const fs::path& scratch)
    : base_(fs::path(anchor).replace_extension()), sealed_base_(scratch / "traces") {
    fs::create_directory(sealed_base_);
    fs::create_symlink(fs::absolute(anchor), sealed_base_ + ".otf2");
    reader_.reset(OTF2_Reader_Open((sealed_base_ + ".otf2").c_str()));
    if (!reader_ || OTF2_Reader_SetSerialCollectiveCallbacks(get()) != OTF2_SUCCESS ||
        OTF2_Reader_GetChunkSize(get(), &event_chunk_, &definition_chunk_) != OTF2_SUCCESS ||
        std::min(event_chunk_, definition_chunk_) < OTF2_CHUNK_SIZE_MIN ||
        std::max(event_chunk_, definition_chunk_) > OTF2_CHUNK_SIZE_MAX) {
        throw Error("{} is not the anchor file of an OTF2 archive that version {} can read", anchor.string(),
                    OTF2_VERSION);
    }
}

SealedReader::State SealedReader::admit(const std::string& part) const {
    const fs::path source = fs::absolute(path_of(part));
    const fs::path sealed = sealed_base_ + part;
    std::error_code ignored;
    if (!fs::is_regular_file(source, ignored)) return State::kMissing;
    const File file = File::open(source, O_RDONLY);
    if (is_whole(file)) {
        fs::create_symlink(source, sealed);
        return State::kWhole;
    }
    fs::copy_file(source, sealed);
    fs::permissions(sealed, fs::perms::owner_all);
    const uint64_t chunk = part.ends_with(".evt") ? event_chunk_ : definition_chunk_;
    if (!File::open(sealed, O_WRONLY | O_APPEND).write(std::string(chunk - file.size() % chunk, kEndOfFile)))
        throw Error("cannot write {}: {}", sealed.string(), errno_text());
    return State::kCut;
}

std::set<OTF2_LocationRef> SealedReader::stored_locations() const {
    std::set<OTF2_LocationRef> locations;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(base_, ignored)) {
        const std::string name = entry.path().filename();
        OTF2_LocationRef location = 0;
        std::from_chars(name.data(), name.data() + name.size(), location);
        if (name == fmt::format("{}.evt", location)) locations.insert(location);
    }
    return locations;
}

}  // namespace luge::formats
