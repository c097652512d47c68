#include "trace/scratch_trace.h"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "support/error.h"

namespace luge::testing {

ScratchFolder::ScratchFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "luge-test-XXXXXX";
    if (!mkdtemp(pattern.data())) throw Error("cannot make {}: {}", pattern, errno_text());
    path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string read_bytes(const std::filesystem::path& path) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return bytes.str();
}

void write_bytes(const std::filesystem::path& path, std::string_view bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
}

ShellResult run_shell(const std::string& command) {
    const ScratchFolder folder;
    const int status =
        std::system(fmt::format("({0}) >{1}/out 2>{1}/err", command, folder.path().string()).c_str());
    return {WEXITSTATUS(status), read_bytes(folder.path() / "out"), read_bytes(folder.path() / "err")};
}

ScratchTrace::ScratchTrace(Settings settings)
    : settings_(std::move(settings)), file_(path(), settings_.recording) {
    file_.write(trace::Module{.name = "app"});
    file_.write(trace::Process{.pid = 100, .command = {"/bin/app"}});
}

trace::TrackWriter& ScratchTrace::track(trace::TrackId id) {
    for (trace::TrackId next = tracks_.size(); next <= id; next++) {
        file_.write(trace::Track{
            .id = next, .tid = static_cast<int>(101 + next), .name = fmt::format("thread{}", next)});
        tracks_.emplace_back(file_, next, settings_.recording.clock_step_ns, settings_.block_events);
    }
    return tracks_[id];
}

trace::NameId ScratchTrace::name(const std::string& text) {
    auto [known, is_new] = names_.try_emplace(text, names_.size());
    if (is_new) file_.write(trace::Name{.id = known->second, .module = 0, .text = text});
    return known->second;
}

ScratchTrace& ScratchTrace::play(std::string_view events, trace::TrackId id) {
    std::istringstream words{std::string(events)};
    trace::Nanos time = 0;
    char colon = 0;
    for (std::string what; words >> time >> colon >> what;) {
        if (what == ")") {
            track(id).exit(time);
        } else {
            track(id).enter(name(what), time);
        }
    }
    return *this;
}

void ScratchTrace::flush() {
    for (trace::TrackWriter& writer : tracks_) writer.flush();
    file_.flush();
}

const std::filesystem::path& ScratchTrace::finish(trace::Nanos end) {
    flush();
    file_.finish(end);
    return folder();
}

}  // namespace luge::testing
