// Says of each function of a module whether it ran. `Never` takes proof: all its code had probes, it was
// not inlined, and the traces lack no call.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "binary/source_lines.h"
#include "cli/coverage/evidence.h"

namespace luge::cli {

enum class Coverage : uint8_t {
    kRan,
    kNever,
    kUncalled,  // no code that is known to be its own ran, but an inlined copy may have
    kUnknown,
};

struct CoveredFunction {
    std::string name;
    std::string symbol;
    binary::SourceLocation source;    // the file is empty if it is not known
    std::optional<uint64_t> address;  // nothing if it was only inlined
    Coverage coverage = Coverage::kUnknown;
    uint64_t calls = 0;
    bool has_all_calls = true;
    std::string reason;  // why it is uncalled or unknown
};

struct CoveredModule {
    std::string name;
    std::vector<CoveredFunction> functions;  // by file and line, with the system's headers last
};

// `module` describes a recording in which the file was traced. Throws an Error if the file is not the same
// any more.
CoveredModule cover_module(const trace::Module& module, const ModuleEvidence& evidence, bool lacks_calls,
                           bool was_also_untraced);

}  // namespace luge::cli
