#include "cli/coverage/lcov.h"

#include <algorithm>

#include "support/text.h"

namespace luge::cli {
namespace {

// A function of the source, over all modules that have a copy of it.
struct Entry {
    uint32_t line = 0;
    uint64_t calls = 0;
    bool may_have_run = false;
};

// A comma ends a name.
std::string lcov_name(const CoveredFunction& function) {
    std::string name = printable(function.symbol.empty() ? function.name : function.symbol);
    std::ranges::replace(name, ',', ';');
    return name;
}

// genhtml refuses a file without lines, so each function's first line has the function's count.
void write_record(const std::string& file, const std::map<std::string, Entry>& functions, Output& output) {
    std::map<uint32_t, uint64_t> lines;
    output.print("TN:\nSF:{}\n", printable(file));
    for (const auto& [name, entry] : functions) output.print("FN:{},{}\n", entry.line, name);
    for (const auto& [name, entry] : functions) {
        output.print("FNDA:{},{}\n", entry.calls, name);
        lines[entry.line] += entry.calls;
    }
    output.print("FNF:{}\nFNH:{}\n", functions.size(),
                 std::ranges::count_if(functions, [](const auto& each) { return each.second.calls > 0; }));
    for (const auto& [line, calls] : lines) output.print("DA:{},{}\n", line, calls);
    output.print("LF:{}\nLH:{}\nend_of_record\n", lines.size(),
                 std::ranges::count_if(lines, [](const auto& each) { return each.second > 0; }));
}

}  // namespace

uint64_t write_lcov(std::span<const CoveredModule> modules, Output& output) {
    uint64_t left_out = 0;
    std::map<std::string, std::map<std::string, Entry>> files;
    for (const CoveredModule& module : modules) {
        for (const CoveredFunction& function : module.functions) {
            if (function.source.file.empty() || function.source.line == 0) {
                left_out++;
                continue;
            }
            Entry& entry = files[function.source.file][lcov_name(function)];
            entry.line = function.source.line;
            entry.calls += function.calls;
            entry.may_have_run |= function.coverage != Coverage::kNever;
        }
    }
    for (auto& [file, functions] : files) {
        left_out += std::erase_if(
            functions, [](const auto& each) { return each.second.calls == 0 && each.second.may_have_run; });
        if (!functions.empty()) write_record(file, functions, output);
    }
    return left_out;
}

}  // namespace luge::cli
