// `luge --columns`: streams the calls to the Python package.
#include <sys/socket.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "formats/call_columns.h"

namespace luge::cli {
namespace {

int run(const Arguments& arguments) {
    constexpr int kBufferBytes = 1 << 20;
    analysis::Filter filter = parse_filter(arguments);
    const trace::Trace trace = open_trace(arguments);
    require_timeline(trace, "a table of calls");
    const analysis::Selection selection(trace, std::move(filter), analysis::Selection::Ends::kEverywhere);
    const File socket(dup(STDOUT_FILENO));
    setsockopt(socket.descriptor(), SOL_SOCKET, SO_SNDBUF, &kBufferBytes, sizeof kBufferBytes);
    formats::write_call_columns(selection, socket);
    if (const std::optional<std::string> remark = counted_calls_remark(selection)) tell(*remark);
    warn_briefly_about(selection);
    return 0;
}

}  // namespace

Command columns_command() {
    return {.name = "--columns", .operands = {trace_operand()}, .options = filter_options(), .run = run};
}

}  // namespace luge::cli
