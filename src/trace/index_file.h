// A file beside a trace, in which a reader keeps blocks that took long to work out. It is never needed.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/trace.h"

namespace luge::trace {

class IndexFile {
public:
    // The file is NAME.luge-index. It holds for this trace alone, and while `edition` stays the same.
    IndexFile(const Trace& trace, std::string_view name, std::string_view edition);

    // The blocks with their headers, or nothing if the file is missing, damaged or out of date.
    std::optional<std::vector<std::string>> load() const;
    // Does nothing if the folder cannot be written, the trace is not complete, or the file would be over half
    // the trace's size.
    void save(std::span<const std::string_view> blocks) const;

private:
    const Trace& trace_;
    std::string name_;
    std::string identity_;  // the file's first block
};

}  // namespace luge::trace
