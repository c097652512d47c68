// `luge view`: serves the timeline to a browser, until it is interrupted.
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <csignal>

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "server/http_server.h"
#include "server/viewer.h"
#include "support/error.h"
#include "support/temporary_folder.h"
#include "support/units.h"

namespace luge::cli {
namespace {

uint16_t parse_port(const Arguments& arguments) {
    const std::string text = arguments.value("--port").value_or("0");
    if (text.empty() || text.size() > 5 || text.find_first_not_of("0123456789") != std::string::npos ||
        parse_count(text) > UINT16_MAX)
        throw UsageError("--port: '{}' is not a port: choose a number up to {}", text, UINT16_MAX);
    return parse_count(text);
}

bool has_desktop() {
    return getenv("DISPLAY") != nullptr || getenv("WAYLAND_DISPLAY") != nullptr ||
           getenv("BROWSER") != nullptr;
}

// Every user can read a command line, so the browser gets a private file that leads to the address.
void open_browser(const std::string& address, const std::filesystem::path& folder) {
    std::string page = folder / "luge.html";
    Output output(page);
    output.print(
        "<!doctype html><meta http-equiv=\"refresh\" content=\"0;url={0}\"><a href=\"{0}\">Luge</a>\n",
        address);
    output.flush();

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    // The browser is to outlive a Ctrl-C.
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    std::string program = "xdg-open";
    const std::array<char*, 3> words = {program.data(), page.data()};
    if (const int error = posix_spawnp(nullptr, words[0], &actions, &attributes, words.data(), environ))
        warn(fmt::format("cannot start {}: {}; open the address yourself", program, errno_text(error)));
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
}

int run(const Arguments& arguments) {
    const uint16_t port = parse_port(arguments);
    analysis::Filter filter = parse_filter(arguments);
    // The signals are blocked before any thread starts, so that only sigwait() takes them.
    sigset_t endings;
    sigemptyset(&endings);
    for (int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&endings, signal);
    sigprocmask(SIG_BLOCK, &endings, nullptr);

    server::Viewer viewer([&] { return open_trace(arguments); }, std::move(filter));
    const server::HttpServer http(port,
                                  [&](const server::Request& request) { return viewer.answer(request); });
    Output output("-");
    output.print("{}\n", http.address());
    output.flush();
    std::optional<TemporaryFolder> folder;
    if (!arguments.has("--no-open") && has_desktop()) open_browser(http.address(), folder.emplace().path());
    if (getenv("SSH_CONNECTION") != nullptr)
        tell(fmt::format("from another machine, open that address after `ssh -N -L {0}:127.0.0.1:{0} HOST`",
                         http.port()));
    tell("serving the trace at that address; Ctrl-C ends this");
    int signal = 0;
    sigwait(&endings, &signal);
    return 0;
}

}  // namespace

Command view_command() {
    return {.name = "view",
            .summary = "Open the timeline in a browser",
            .operands = {trace_operand()},
            // The page itself chooses times, threads and names.
            .options = joined({{{"--port", "N", "Listen on this port of 127.0.0.1 (default: any free one)"},
                                {"--no-open", "", "Only print the address"}},
                               filter_options({"--under", "--where"})}),
            .examples = {"luge view", "luge view server.trace --port 8080 --no-open",
                         "luge view --where 'uri=/report*'"},
            .run = run};
}

}  // namespace luge::cli
