// Both formats are perf's: see jit-interface.txt and jitdump-specification.txt among its documents.
#include "recorder/kernel/jit_code.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstring>

#include "recorder/base/live_process.h"
#include "recorder/base/process_status.h"

namespace luge::recorder {
namespace {

constexpr size_t kMostUnnamed = 32 << 10;
constexpr size_t kLongestName = 4096;
constexpr size_t kLargestRecord = 64 << 20;
constexpr uint64_t kAlignmentOfCode = 16;

constexpr uint32_t kDumpMagic = 0x4a695444;
struct DumpHeader {
    uint32_t magic;
    uint32_t version;
    uint32_t size;
};
struct RecordHead {
    enum : uint32_t { kLoad, kMove };
    uint32_t type;
    uint32_t size;
    uint64_t time;
    uint32_t pid;
    uint32_t tid;
    uint64_t virtual_address;
    uint64_t address;  // before a move
};

// `ADDRESS SIZE NAME`, with both numbers in hexadecimal. A line of another form has no name.
struct MapLine {
    explicit MapLine(std::string_view text) {
        const std::string line(text.substr(0, std::min(text.find_last_not_of(" \t") + 1, kLongestName)));
        char* next = nullptr;
        address = std::strtoull(line.c_str(), &next, 16);
        size = std::strtoull(next, &next, 16);
        if (const size_t blanks = std::strspn(next, " \t"); blanks > 0) name = next + blanks;
    }

    uint64_t address = 0;
    uint64_t size = 0;
    std::string name;
};

trace::Name name_of(std::string text) {
    return {.kind = trace::Kind::kSample, .text = std::move(text), .group = "jit"};
}

}  // namespace

JitCode::JitCode(int pid, FunctionTable& functions)
    : functions_(functions), root_(open(fmt::format("/proc/{}/root", pid).c_str(), O_PATH | O_CLOEXEC)) {
    // The last id is the one that the process knows itself by.
    const std::string ids = status_field(pid, "NSpid");
    map_name_ = fmt::format("tmp/perf-{}.map",
                            ids.empty() ? std::to_string(pid) : ids.substr(ids.find_last_of(" \t") + 1));
    struct stat status {};
    owner_ = stat(fmt::format("/proc/{}", pid).c_str(), &status) == 0 ? status.st_uid : getuid();
    started_s_ = start_in_unix_seconds(pid).value_or(time(nullptr) - 1);
    if (!root_) root_ = File(open("/", O_PATH | O_CLOEXEC));
}

void JitCode::add_dump(const std::string& path) {
    if (!dump_.file)
        dump_.file = File(openat(root_.descriptor(), path.c_str() + 1, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

// Anyone can write to /tmp, and an earlier process with this id may have left its map there.
void JitCode::open_map() {
    File file(openat(root_.descriptor(), map_name_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW));
    struct stat status {};
    if (file && fstat(file.descriptor(), &status) == 0 && S_ISREG(status.st_mode) &&
        (status.st_uid == owner_ || status.st_uid == 0) && status.st_mtime >= started_s_ - 1)
        map_.file = std::move(file);
}

void JitCode::Source::read_more() {
    const uint64_t size = file ? file.size() : 0;
    if (size <= read_bytes || rest.size() > kLargestRecord) return;
    std::string more(std::min<uint64_t>(size - read_bytes, kLargestRecord), 0);
    more.resize(file.read_at(read_bytes, more));
    read_bytes += more.size();
    rest += more;
}

void JitCode::read_files() {
    if (!map_.file) open_map();
    map_.read_more();
    take_map_lines();
    const bool is_at_start = dump_.read_bytes == dump_.rest.size();
    dump_.read_more();
    std::string_view start = dump_.rest;
    if (const auto header = take_head<DumpHeader>(start); is_at_start) {
        if (!header || header->magic != kDumpMagic || header->size > dump_.rest.size()) return;
        dump_.rest.erase(0, header->size);
    }
    take_dump_records();
}

void JitCode::take_map_lines() {
    size_t start = 0;
    for (size_t end = 0; (end = map_.rest.find_first_of("\r\n", start)) != std::string::npos;
         start = end + 1) {
        const MapLine line(std::string_view(map_.rest).substr(start, end - start));
        add(line.address, line.size, line.name);
    }
    map_.rest.erase(0, start);
}

void JitCode::take_dump_records() {
    std::string_view rest = dump_.rest;
    for (std::string_view sizes = rest; const auto both = take_head<std::array<uint32_t, 2>>(sizes);
         sizes = rest) {
        if ((*both)[1] > rest.size() || (*both)[1] < sizeof *both) break;
        std::string_view record = rest.substr(0, (*both)[1]);
        rest.remove_prefix(record.size());
        const auto head = take_head<RecordHead>(record);
        const auto words = take_head<std::array<uint64_t, 2>>(record);
        if (!head || !words) continue;
        if (head->type == RecordHead::kLoad)
            add(head->address, (*words)[0], record.substr(0, std::min(record.find('\0'), kLongestName)));
        if (const Function* moved = head->type == RecordHead::kMove ? function_at(head->address) : nullptr)
            add((*words)[0], (*words)[1], std::string(moved->text));
    }
    dump_.rest.erase(0, dump_.rest.size() - rest.size());
}

// Later code takes the place of earlier code.
void JitCode::add(uint64_t address, uint64_t size, std::string_view text) {
    if (size == 0 || address + size < address || text.empty()) return;
    by_start_.erase(by_start_.lower_bound(address), by_start_.lower_bound(address + size));
    by_start_[address] = {address + size, std::string(text)};
}

JitCode::Function* JitCode::function_at(uint64_t address) {
    const auto after = by_start_.upper_bound(address);
    return after != by_start_.begin() && address < std::prev(after)->second.end ? &std::prev(after)->second
                                                                                : nullptr;
}

std::optional<trace::NameId> JitCode::name_at(uint64_t address, trace::Nanos round) {
    if (std::exchange(read_round_, round) != round) read_files();
    Function* function = function_at(address);
    if (function != nullptr && !function->name) function->name = functions_.add_name(name_of(function->text));
    return function != nullptr ? function->name : std::nullopt;
}

std::optional<trace::NameId> JitCode::name_for_now(uint64_t address, const trace::Name& unknown) {
    const uint64_t start = address / kAlignmentOfCode * kAlignmentOfCode;
    if (const auto known = unnamed_.find(start); known != unnamed_.end()) return known->second;
    if (unnamed_.size() == kMostUnnamed) return std::nullopt;
    return unnamed_[start] = functions_.add_name(unknown);
}

void JitCode::name_late(trace::FileWriter& writer) {
    if (unnamed_.empty()) return;
    read_files();
    // A last line without its end may be only half written, so the name that it gives is not final.
    const MapLine last(map_.rest);
    std::erase_if(unnamed_, [&](const auto& entry) {
        const Function* function = function_at(entry.first);
        if (function == nullptr && (last.name.empty() || entry.first - last.address >= last.size))
            return false;
        trace::Name name = name_of(function != nullptr ? function->text : last.name);
        name.id = entry.second;
        writer.write(name);
        return function != nullptr;
    });
}

}  // namespace luge::recorder
