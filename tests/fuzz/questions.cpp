#include "fuzz/questions.h"

#include <algorithm>
#include <iterator>
#include <sstream>
#include <thread>

#include "cli/commands.h"
#include "formats/exporters.h"
#include "fuzz/targets.h"
#include "server/viewer.h"
#include "support/error.h"
#include "trace/scratch_trace.h"

namespace luge::fuzz {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

std::vector<std::string> list_questions() {
    std::vector<std::string> all = {
        "calls --from 1us --to 20ms --min-duration 1ns",
        "stats --from 1us --to 20ms --under *a*",
        "tree --callers *a*",
        "why handle --show 0.079884510s",
        "why MPI_Wait",
        "diff --format flamegraph",
        "api/trace",
        "api/viewport from=0 to=400000000 step=1000000 rows=t0:0-9,t1:0-9,m0",
        "api/viewport from=0 to=30000 step=10 rows=t0:0-9,t1:0-9 exact=1",
        "api/arrows from=0 to=400000000 rows=t0:0-9,t1:0-9,t2:0-9",
        "api/find match=a backward=1",
        "api/stats",
        "api/tree",
        "api/histogram name=2",
        "api/why name=2",
    };
    for (const char* command :
         {"info", "stats", "tree", "calls", "last", "why handle", "diff", "ranks", "threads"})
        for (const char* format : {"table", "csv", "json"})
            all.push_back(fmt::format("{} --format {}", command, format));
    for (const formats::Exporter& exporter : formats::kExporters)
        all.push_back(fmt::format("export --format {}", exporter.name));
    return all;
}

bool ask_viewer(const Words& words, const fs::path& folder) {
    server::Request request{.path = words.front()};
    for (const std::string& word : std::span(words).subspan(1))
        request.parameters[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    server::Viewer viewer([&] { return trace::Trace(folder); });
    for (;; std::this_thread::yield())
        if (const server::Status status = viewer.answer(request).status; status != server::Status::kNotReady)
            return status == server::Status::kOk;
}

bool ask_command(Words words, const fs::path& folder) {
    static const std::vector<cli::Command> commands = cli::all_commands();
    const cli::Command& command = *std::ranges::find(commands, words.front(), &cli::Command::name);
    const testing::ScratchFolder outputs;
    words.erase(words.begin());
    words.insert(words.end(), {"-o", outputs.path() / "answer", folder});
    if (command.name == "diff") words.emplace_back(SAMPLES "/version-1-causes");
    const std::optional<cli::Arguments> arguments = cli::parse_arguments(command, std::move(words));
    return arguments && command.run(*arguments) == 0;
}

}  // namespace

const std::vector<std::string>& questions() {
    static const std::vector<std::string> all = list_questions();
    return all;
}

bool is_answered(const Inquiry& inquiry) {
    const testing::ScratchFolder folder;
    for (size_t index = 0; index < inquiry.files.size(); index++)
        testing::write_bytes(folder.path() / fmt::format("{}.luge", index), inquiry.files[index]);
    std::istringstream question(questions()[inquiry.question % questions().size()]);
    const Words words(std::istream_iterator<std::string>(question), {});
    try {
        return words.front().starts_with("api/") ? ask_viewer(words, folder.path())
                                                 : ask_command(words, folder.path());
    } catch (const Error&) {
        return false;
    }
}

void trace_files(binary::Bytes input) {
    is_answered(Inquiry::unpack(std::string(input.begin(), input.end())));
}

}  // namespace luge::fuzz
