// A cache file is a checksum, the key, and the plan's arrays as they are in memory. The key holds the
// identity of the planner's own program, so no other build ever reads that layout.
#include "patch/plan_cache.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <optional>

#include "binary/byte_reader.h"
#include "patch/planner.h"
#include "support/error.h"

namespace luge::patch {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMostBytes = uint64_t{512} << 20;
constexpr size_t kMostFiles = 2000;
constexpr time_t kSecondsBetweenTouches = 3600;

constexpr size_t kAlignment = sizeof(uint64_t);

// Visits each array of one plan, or the same array of several.
void for_each_array(auto visit, auto&... plans) {
    visit(plans.module_skipped...);
    visit(plans.functions...);
    visit(plans.parts...);
    visit(plans.changes...);
    visit(plans.sled_changes...);
    visit(plans.moved_sleds...);
    visit(plans.placed_hooks...);
    visit(plans.unhooked_calls...);
    visit(plans.stubs...);
    visit(plans.id_fields...);
    visit(plans.relative_fields...);
    visit(plans.absolute_fields...);
    visit(plans.demotion_fields...);
    visit(plans.unwind_rows...);
    visit(plans.copies...);
    visit(plans.islands...);
}

void append_array(std::string& out, const auto& array) {
    uint64_t size = array.size() * sizeof array[0];
    out.append(reinterpret_cast<const char*>(&size), sizeof size);
    if (size != 0) out.append(reinterpret_cast<const char*>(array.data()), size);
    out.append(-size % kAlignment, '\0');
}

template <typename Array>
void read_array(binary::ByteReader& reader, Array& array) {
    using Element = Array::value_type;
    const binary::Bytes bytes = reader.take(reader.read<uint64_t>()).rest();
    reader.take(-bytes.size() % kAlignment);
    const std::span elements(reinterpret_cast<const Element*>(bytes.data()), bytes.size() / sizeof(Element));
    array = Array(elements.begin(), elements.end());
}

ReadyPlan ready(Plan made) {
    const auto plan = std::make_shared<const Plan>(std::move(made));
    ReadyPlan ready{{}, plan};
    for_each_array([](auto& to, const auto& from) { to = from; }, ready, *plan);
    return ready;
}

// File times move in ticks, so a file that changed a moment ago could change again and keep its identity.
bool has_settled(const binary::FileIdentity& identity) {
    constexpr int64_t kSecond = 1'000'000'000;
    int64_t tick = identity.changed_ns % kSecond == 0 ? 2 * kSecond : kSecond / 50;
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    return std::abs(now.tv_sec * kSecond + now.tv_nsec - identity.changed_ns) > tick;
}

std::optional<std::string> make_key(const binary::ElfFile& file, const PlanOptions& options) {
    const binary::FileIdentity& id = file.identity();
    struct stat self {};
    if (id.inode == 0 || !has_settled(id) || stat("/proc/self/exe", &self) != 0) return std::nullopt;
    std::string key =
        fmt::format("{} {} {} {}.{} for {} {} {} {} {} {} {} {}", self.st_dev, self.st_ino, self.st_size,
                    self.st_ctim.tv_sec, self.st_ctim.tv_nsec, id.device, id.inode, id.size, id.modified_ns,
                    id.changed_ns, file.build_id(), options.trace_functions, options.only_hooks);
    key += fmt::format(" {} {} {} {}", options.hooks_own_calls, options.is_demotable, options.is_removable,
                       options.is_running);
    for (const Hook& hook : options.hooks)
        key +=
            fmt::format(" {}:{}:{}:{}:{}", hook.symbol, hook.id, hook.at_entry, hook.at_exit, hook.address);
    for (uint32_t entry : options.entries) key += fmt::format(" {:x}", entry);
    return key;
}

// A plan is code that will run in the user's programs, so nobody else may have written it.
bool is_private(const struct stat& status) {
    return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::optional<fs::path> open_folder() {
    const char* cache = std::getenv("XDG_CACHE_HOME");
    const char* home = std::getenv("HOME");
    fs::path parent;
    if (cache && cache[0] == '/')
        parent = cache;
    else if (home && home[0] == '/')
        parent = fs::path(home) / ".cache";
    else
        return std::nullopt;
    fs::path folder = parent / "luge";
    struct stat status {};
    if (stat(folder.c_str(), &status) != 0) {
        mkdir(parent.c_str(), 0700);
        mkdir(folder.c_str(), 0700);
        if (stat(folder.c_str(), &status) != 0) return std::nullopt;
    }
    return S_ISDIR(status.st_mode) && is_private(status) ? std::optional(folder) : std::nullopt;
}

std::optional<ReadyPlan> load_plan(const fs::path& path, const std::string& key) {
    File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    struct stat status {};
    if (!file || fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode) || !is_private(status))
        return std::nullopt;
    Mapping mapping;
    try {
        mapping = Mapping(file, 0, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE);
    } catch (const Error&) {
        return std::nullopt;
    }
    binary::ByteReader reader({mapping.data(), mapping.size()}, 0);
    auto checksum = reader.read<uint64_t>();
    if (!reader.ok() || checksum != XXH3_64bits(reader.rest().data(), reader.rest().size()))
        return std::nullopt;
    std::string stored_key;
    read_array(reader, stored_key);
    if (stored_key != key) return std::nullopt;
    ReadyPlan plan{{}, std::make_shared<const Mapping>(std::move(mapping))};
    for_each_array([&](auto& array) { read_array(reader, array); }, plan);
    if (!reader.ok()) return std::nullopt;
    if (status.st_mtime + kSecondsBetweenTouches < time(nullptr)) futimens(file.descriptor(), nullptr);
    return plan;
}

// Returns the size of the plan's file.
size_t store_plan(const fs::path& path, const std::string& key, const Plan& plan) {
    std::string contents(sizeof(uint64_t), '\0');
    size_t size = key.size() + 3 * kAlignment;
    for_each_array([&](const auto& array) { size += 2 * kAlignment + array.size() * sizeof array[0]; }, plan);
    contents.reserve(size);
    append_array(contents, key);
    for_each_array([&](const auto& array) { append_array(contents, array); }, plan);
    uint64_t checksum = XXH3_64bits(contents.data() + sizeof checksum, contents.size() - sizeof checksum);
    std::memcpy(contents.data(), &checksum, sizeof checksum);

    std::string temporary = path.string() + ".XXXXXX";
    File file(mkostemp(temporary.data(), O_CLOEXEC));
    if (file && (!file.write(contents) || rename(temporary.c_str(), path.c_str()) != 0))
        unlink(temporary.c_str());
    return contents.size();
}

// Removes the plans that were used longest ago, and with them what a killed writer left behind.
void trim(const fs::path& folder) {
    struct Entry {
        fs::path path;
        time_t used;
        uint64_t size;
    };
    std::vector<Entry> entries;
    std::error_code error;
    for (fs::directory_iterator next(folder, error); !error && next != fs::directory_iterator();
         next.increment(error)) {
        struct stat status {};
        if (next->path().filename().string().find(".plan") != std::string::npos &&
            lstat(next->path().c_str(), &status) == 0)
            entries.push_back({next->path(), status.st_mtime, static_cast<uint64_t>(status.st_size)});
    }
    std::ranges::sort(entries, std::greater(), &Entry::used);
    uint64_t total = 0;
    for (size_t index = 0; index < entries.size(); index++) {
        total += entries[index].size;
        if (index > 0 && (total > kMostBytes || index >= kMostFiles)) unlink(entries[index].path.c_str());
    }
}

// Trimming looks at every file. So a process does it for its first plan, and then only whenever it has added
// an eighth of what the cache may hold.
bool is_due_for_trim(const fs::path& folder, uint64_t added_bytes) {
    constexpr uint64_t kParts = 8;
    static std::mutex mutex;
    static struct {
        fs::path folder;
        size_t files = 0;
        uint64_t bytes = 0;
    } added;
    const std::scoped_lock lock(mutex);
    added.files++;
    added.bytes += added_bytes;
    if (added.folder == folder && added.files < kMostFiles / kParts && added.bytes < kMostBytes / kParts)
        return false;
    added = {.folder = folder};
    return true;
}

}  // namespace

ReadyPlan cached_plan(const binary::ElfFile& file, const PlanOptions& options) {
    std::optional<std::string> key = make_key(file, options);
    std::optional<fs::path> folder = key ? open_folder() : std::nullopt;
    if (!key || !folder) return ready(make_plan(file, options));

    fs::path path = *folder / fmt::format("{:016x}.plan", XXH3_64bits(key->data(), key->size()));
    if (std::optional<ReadyPlan> plan = load_plan(path, *key)) return std::move(*plan);
    Plan plan = make_plan(file, options);
    if (is_due_for_trim(*folder, store_plan(path, *key, plan))) trim(*folder);
    return ready(std::move(plan));
}

}  // namespace luge::patch
