#include "trace/scrubber.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "support/ascii.h"

namespace luge::trace {
namespace {

constexpr size_t kNone = std::string_view::npos;

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool consists_of(std::string_view text, std::string_view letters) {
    return text.find_first_not_of(letters) == kNone;
}

bool is_error_name(std::string_view text) {
    constexpr int kMostErrors = 256;
    for (int error = 1; error < kMostErrors; error++)
        if (const char* name = strerrorname_np(error); name != nullptr && text == name) return true;
    return false;
}

// Text that Luge wrote instead of a number, and that the reading commands rely on.
bool is_own_word(std::string_view key, std::string_view text) {
    if (key == kFlowStepKey) return is_among(text, "start step end");
    if (key == kPeerKey || key == "tag") return is_among(text, "any none unknown");
    if (key == kErrorKey) return is_error_name(text);
    if (key == "flags") return text.starts_with("O_") && consists_of(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_|");
    if (key == "direction")
        return text == "host to device" || text == "device to host" || text == "device to device" ||
               text == "host to host";
    return is_among(key, "global local grid block") && consists_of(text, "0123456789x");
}

// From the start of the word at `first` to the end of that at `last`, since a path may have spaces.
std::string_view words_around(std::string_view text, size_t first, size_t last) {
    const size_t start = text.rfind(' ', first) + 1;
    return text.substr(start, text.find(' ', last) - start);
}

// Where the first URL, or path from a root, has its first slash. `read/write` and `operator/` are no paths.
size_t find_path(std::string_view name) {
    for (size_t at = name.find('/'); at != kNone; at = name.find('/', at + 1)) {
        const bool starts = at == 0 || std::string_view(" \"'(<[=:,.~").find(name[at - 1]) != kNone;
        if (starts && at + 1 < name.size() && name[at + 1] != ' ') return at;
    }
    return kNone;
}

// A program may have replaced its name with any text.
std::string program_name(const std::string& word, const FileIndex& index) {
    std::string name = file_name(word);
    const bool is_module =
        std::ranges::any_of(index.modules, [&](const auto& module) { return module.second.name == name; });
    return is_module || word.find_first_of(" :@=") == kNone ? name : "program";
}

}  // namespace

void Scrubber::add_host(const std::string& host) {
    if (!host.empty()) hosts_.try_emplace(host, fmt::format("host-{}", hosts_.size() + 1));
}

void Scrubber::scrub(FileIndex& index) {
    if (index.recording) {
        Recording& recording = *index.recording;
        recording.command.clear();
        add_host(recording.host);
        if (!recording.host.empty()) recording.host = hosts_.at(recording.host);
        if (!recording.clock_id.empty()) recording.clock_id = stand_in("clock", recording.clock_id);
    }
    index.channel.reset();
    for (auto& [id, module] : index.modules) {
        module.path = module.name = file_name(module.name);
        module.not_traced = scrubbed_sentence(module.not_traced);
    }
    for (auto& [id, name] : index.names) {
        name.file.clear();
        name.line = 0;
        name.text = scrubbed_name(name.text);
        name.symbol = scrubbed_name(name.symbol);
        name.group = scrubbed_name(name.group);
        for (std::string& other : name.folded) other = scrubbed_name(other);
        if (!name.module && name.kind != Kind::kPython) name.text = without_hosts(name.text);
    }
    for (auto& [id, process] : index.processes)
        if (!process.command.empty()) process.command = {program_name(process.command[0], index)};
    for (auto& [id, track] : index.tracks) track.name = without_hosts(scrubbed_name(track.name));
    for (Gap& gap : index.gaps) gap.what = scrubbed_sentence(gap.what);
    if (index.window && index.window->slow_call)
        index.window->slow_call->name = without_hosts(scrubbed_name(index.window->slow_call->name));
}

std::string Scrubber::scrubbed_note(std::string_view note) {
    std::string scrubbed;
    for (Argument& argument : read_arguments(note)) {
        if (auto* text = std::get_if<std::string>(&argument.value))
            *text = scrubbed_text(argument.key, *text);
        if (auto* blob = std::get_if<Blob>(&argument.value)) blob->bytes.clear();
        argument.cut_from = 0;
        append_argument(scrubbed, argument);
    }
    return scrubbed;
}

std::string Scrubber::stand_in(std::string_view sort, std::string_view text) {
    const auto known = numbers_.try_emplace(XXH3_64bits(text.data(), text.size()), numbers_.size() + 1).first;
    return fmt::format("<{} {}>", sort, known->second);
}

std::string Scrubber::without_hosts(std::string text) const {
    auto is_in_word = [&](size_t at) {
        return at < text.size() && (is_alphanumeric(text[at]) || text[at] == '_');
    };
    for (const auto& [host, other] : hosts_) {
        for (size_t at = text.find(host); at != kNone; at = text.find(host, at + 1)) {
            if (is_in_word(at - 1) || is_in_word(at + host.size())) continue;
            text.replace(at, host.size(), other);
            at += other.size() - 1;
        }
    }
    return text;
}

std::string Scrubber::scrubbed_name(std::string_view name) {
    std::string scrubbed(name);
    const size_t first = find_path(name);
    if (first == kNone) return scrubbed;
    const std::string_view path = words_around(name, first, name.rfind('/'));
    return scrubbed.replace(path.data() - name.data(), path.size(), stand_in("path", path));
}

// In Luge's own sentences, every slash is in a path.
std::string Scrubber::scrubbed_sentence(std::string sentence) {
    if (const size_t first = sentence.find('/'); first != kNone) {
        const std::string_view path = words_around(sentence, first, sentence.rfind('/'));
        sentence.replace(path.data() - sentence.data(), path.size(), stand_in("path", path));
    }
    return without_hosts(std::move(sentence));
}

std::string Scrubber::scrubbed_text(std::string_view key, const std::string& text) {
    if (text.empty() || is_own_word(key, text)) return text;
    if (key != kPathKey) return stand_in(key == kPeerKey ? "peer" : "text", text);
    // Whether a wait is idle time depends on whether it is for a file, a terminal or a pipe.
    const bool is_terminal = text.starts_with("/dev/pts/") || text.starts_with("/dev/tty");
    return (text.starts_with('/') && !is_terminal ? "/" : "") + stand_in("path", text);
}

}  // namespace luge::trace
