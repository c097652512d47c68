// What a recorder would need to carry on from where it is, kept beside the channel in case it is killed.
//
// The journal is a map, stored as a log of commits. A commit that was cut short is ignored as a whole. Its
// values are plain copies of memory: only the build of Luge that wrote them reads them.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "recorder/base/packing.h"
#include "support/file.h"

namespace luge::recorder {

class Journal {
public:
    enum class Topic : uint32_t {
        kRecording,
        kProgress,
        kModule,
        kProcess,
        kThread,
        kCounters,
        kLabel,
        kRange,
        kQueue,
        kLaunches
    };
    using Key = std::pair<Topic, uint32_t>;
    using Entries = std::map<Key, std::string>;

    explicit Journal(std::filesystem::path path);
    Journal(const Journal&) = delete;
    Journal& operator=(const Journal&) = delete;
    ~Journal();

    void set(Topic topic, uint32_t id, std::string value);
    void erase(Topic topic, uint32_t id) { set(topic, id, {}); }
    bool has_changes() const { return !changed_.empty(); }
    // Writes the changes out. If there is no room, it removes the journal, which would otherwise describe
    // rings that have moved on.
    void commit();

    // Throws an Error if the file cannot be read.
    static Entries read(const std::filesystem::path& path);

private:
    bool rewrite();

    std::filesystem::path path_;
    File file_;
    Entries entries_;
    std::vector<Key> changed_;
    uint64_t live_bytes_ = 0;
    uint64_t file_bytes_ = 0;
};

}  // namespace luge::recorder
