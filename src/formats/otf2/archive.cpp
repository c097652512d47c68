#include "formats/otf2/archive.h"

#include <fnmatch.h>
#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "support/error.h"

namespace luge::formats {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kDefinitionChunkBytes = 2 * Otf2Archive::kLongestText;
constexpr const char* kStagedBase = "traces";

OTF2_FlushType always_flush(void*, OTF2_FileType, OTF2_LocationRef, void*, bool) { return OTF2_FLUSH; }

// Refusing a second chunk makes the library write the first. Left to itself, it holds 128 MB a location.
void* allocate_only_chunk(void*, OTF2_FileType, OTF2_LocationRef, void** chunk, uint64_t size) {
    return *chunk == nullptr ? *chunk = std::malloc(size) : nullptr;
}

void free_chunk(void*, OTF2_FileType, OTF2_LocationRef, void** chunk, bool) {
    std::free(std::exchange(*chunk, nullptr));
}

constexpr OTF2_FlushCallbacks kFlushing{always_flush, nullptr};
constexpr OTF2_MemoryCallbacks kMemory{allocate_only_chunk, free_chunk};

bool holds_only_locations(const fs::path& folder) {
    return fs::is_directory(fs::symlink_status(folder)) &&
           std::all_of(fs::directory_iterator(folder), fs::directory_iterator(), [](const auto& entry) {
               return entry.is_regular_file() &&
                      fnmatch("+([0-9]).@(evt|def|snap)", entry.path().filename().c_str(), FNM_EXTMATCH) == 0;
           });
}

}  // namespace

Otf2Archive::Errors::Errors() {
    OTF2_Error_RegisterCallback(
        [](void* self, const char*, uint64_t, const char*, OTF2_ErrorCode code, const char*, va_list) {
            OTF2_ErrorCode& kept = static_cast<Errors*>(self)->first;
            if (kept == OTF2_SUCCESS && code > OTF2_SUCCESS) kept = code;
            return code;
        },
        this);
}

Otf2Archive::Errors::~Errors() { OTF2_Error_RegisterCallback(nullptr, nullptr); }

Otf2Archive::Otf2Archive(const std::string& base)
    : base_(base.ends_with(".otf2") ? base.substr(0, base.rfind('.')) : base), staging_(anchor()) {
    refuse_other_files();
    // Unless it is fixed, malloc's threshold for mmap rises, and the chunks of closed locations stay in the
    // heap.
    mallopt(M_MMAP_THRESHOLD, OTF2_CHUNK_SIZE_MIN / 2);
    archive_.reset(OTF2_Archive_Open(staging_.folder().c_str(), kStagedBase, OTF2_FILEMODE_WRITE,
                                     OTF2_CHUNK_SIZE_MIN, kDefinitionChunkBytes, OTF2_SUBSTRATE_POSIX,
                                     OTF2_COMPRESSION_NONE));
    if (!archive_) fail(OTF2_ERROR_EIO);
    check(OTF2_Archive_SetFlushCallbacks(archive_.get(), &kFlushing, nullptr));
    check(OTF2_Archive_SetMemoryCallbacks(archive_.get(), &kMemory, nullptr));
    check(OTF2_Archive_SetSerialCollectiveCallbacks(archive_.get()));
    check(OTF2_Archive_SetCreator(archive_.get(), "Luge"));
    check(OTF2_Archive_OpenEvtFiles(archive_.get()));
    check(OTF2_Archive_OpenDefFiles(archive_.get()));
    definitions_ = OTF2_Archive_GetGlobalDefWriter(archive_.get());
    if (definitions_ == nullptr) fail(OTF2_ERROR_EIO);
}

OTF2_EvtWriter* Otf2Archive::open_location(OTF2_LocationRef location) const {
    OTF2_EvtWriter* writer = OTF2_Archive_GetEvtWriter(archive_.get(), location);
    if (writer == nullptr) fail(OTF2_ERROR_EIO);
    return writer;
}

uint64_t Otf2Archive::close_location(OTF2_LocationRef location) const {
    OTF2_EvtWriter* writer = open_location(location);
    uint64_t events = 0;
    check(OTF2_EvtWriter_GetNumberOfEvents(writer, &events));
    check(OTF2_Archive_CloseEvtWriter(archive_.get(), writer));
    // Readers expect a file of its own definitions, even an empty one.
    check(OTF2_Archive_CloseDefWriter(archive_.get(), OTF2_Archive_GetDefWriter(archive_.get(), location)));
    return events;
}

uint64_t Otf2Archive::finish() {
    check(OTF2_Archive_CloseEvtFiles(archive_.get()));
    check(OTF2_Archive_CloseDefFiles(archive_.get()));
    check(OTF2_Archive_Close(archive_.release()));
    check(errors_.first);
    const uint64_t bytes = staging_.bytes();
    refuse_other_files();
    fs::remove_all(base_);
    for (const std::string suffix : {"", ".def", ".otf2"})
        staging_.move_out(kStagedBase + suffix, base_ + suffix);
    return bytes;
}

void Otf2Archive::fail(OTF2_ErrorCode result) const {
    throw Error("cannot write {}: {}", anchor(),
                OTF2_Error_GetDescription(errors_.first == OTF2_SUCCESS ? result : errors_.first));
}

void Otf2Archive::refuse_other_files() const {
    if (const fs::path name = fs::path(base_).filename(); name.empty() || name == "." || name == "..")
        throw Error("cannot write {}: an OTF2 archive needs a name before the suffix", anchor());
    auto refuse = [&](const std::string& path) {
        throw Error(
            "{} needs the name {} too, which is taken by something else: choose another name with -o, or a "
            "folder such as {}-otf2/",
            anchor(), path, base_);
    };
    if (fs::exists(fs::symlink_status(base_)) && !holds_only_locations(base_)) refuse(base_);
    if (fs::exists(base_ + ".def") && !fs::exists(anchor())) refuse(base_ + ".def");
}

}  // namespace luge::formats
