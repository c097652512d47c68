#include "recorder/base/journal.h"

#include <fcntl.h>
#include <unistd.h>

namespace luge::recorder {
namespace {

constexpr uint64_t kSlackBytes = 256 << 10;

// An empty value erases.
void add_entry(Packer& commit, Journal::Key key, const std::string& value) {
    commit.add(key.first, key.second, value);
}

std::string framed(Packer commit) { return Packer().add(commit.take()).take(); }

}  // namespace

Journal::Journal(std::filesystem::path path) : path_(std::move(path)) {}

Journal::~Journal() { unlink(path_.c_str()); }

void Journal::set(Topic topic, uint32_t id, std::string value) {
    const Key key(topic, id);
    if (value.empty() && !entries_.contains(key)) return;
    std::string& stored = entries_[key];
    live_bytes_ += value.size() - stored.size();
    stored = std::move(value);
    changed_.push_back(key);
}

void Journal::commit() {
    Packer changes;
    for (Key key : std::exchange(changed_, {})) {
        auto entry = entries_.find(key);
        if (entry == entries_.end()) continue;
        add_entry(changes, key, entry->second);
        if (entry->second.empty()) entries_.erase(entry);
    }
    const std::string bytes = framed(std::move(changes));
    file_bytes_ += bytes.size();
    if ((file_ && file_bytes_ < 3 * live_bytes_ + kSlackBytes && file_.write(bytes)) || rewrite()) return;
    file_ = {};
    unlink(path_.c_str());
}

bool Journal::rewrite() {
    Packer all;
    for (const auto& [key, value] : entries_) add_entry(all, key, value);
    const std::string bytes = framed(std::move(all));
    const std::string fresh = path_.string() + ".new";
    file_ = File(open(fresh.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    file_bytes_ = bytes.size();
    if (file_ && file_.write(bytes) && rename(fresh.c_str(), path_.c_str()) == 0) return true;
    unlink(fresh.c_str());
    return false;
}

Journal::Entries Journal::read(const std::filesystem::path& path) {
    const File file = File::open(path, O_RDONLY | O_NOFOLLOW);
    std::string log(file.size(), '\0');
    log.resize(file.read_at(0, log));
    Entries entries;
    for (Unpacker commits(log); !commits.done();) {
        std::string commit;
        try {
            commits.get(commit);
        } catch (const Error&) {
            break;  // the recorder died while writing it
        }
        for (Unpacker changes(commit); !changes.done();) {
            Key key;
            std::string value;
            changes.get(key.first, key.second, value);
            if (value.empty())
                entries.erase(key);
            else
                entries[key] = std::move(value);
        }
    }
    return entries;
}

}  // namespace luge::recorder
