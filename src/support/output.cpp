#include "support/output.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

#include "support/error.h"
#include "support/private_files.h"

namespace luge {

Output::Output(const std::string& path)
    : name_(path == "-" ? "standard output" : path),
      file_(path == "-" ? File(dup(STDOUT_FILENO)) : create_private_file(path)) {
    if (!file_) throw Error("cannot write {}: {}; choose another place with -o", name_, errno_text());
}

void Output::flush() {
    if (!file_.write({buffer_.data(), buffer_.size()})) {
        if (errno == EPIPE) throw OutputClosed();
        throw Error("cannot write {}: {}", name_, errno_text());
    }
    bytes_written_ += buffer_.size();
    buffer_.clear();
}

bool Output::is_terminal() const { return isatty(file_.descriptor()) != 0; }

std::optional<size_t> Output::width() const {
    constexpr size_t kUsualWidth = 80;
    winsize size{};
    const bool terminal = ioctl(file_.descriptor(), TIOCGWINSZ, &size) == 0;
    if (terminal && size.ws_col > 0) return size.ws_col;
    const char* columns = std::getenv("COLUMNS");
    if (const size_t width = columns ? std::strtoul(columns, nullptr, 10) : 0; width > 0) return width;
    return terminal ? std::optional(kUsualWidth) : std::nullopt;
}

bool Output::wants_colour() const {
    const char* no_colour = std::getenv("NO_COLOR");
    const char* terminal = std::getenv("TERM");
    return is_terminal() && !(no_colour && *no_colour) && !(terminal && std::string_view(terminal) == "dumb");
}

}  // namespace luge
