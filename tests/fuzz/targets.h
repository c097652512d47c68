// Feeds arbitrary bytes to each parser of Luge's own. libFuzzer and the unit tests both call these.
// A target may refuse its input with an Error. It must not crash, hang, throw anything else or break its
// promises.
#pragma once

#include <string_view>

#include "binary/elf_file.h"

namespace luge::fuzz {

void unwind_table(binary::Bytes input);
void exception_table(binary::Bytes input);
void sled_map(binary::Bytes input);
void elf_file(binary::Bytes input);
void planner(binary::Bytes input);
void xray_log(binary::Bytes input);
// The input is a packed Inquiry.
void trace_files(binary::Bytes input);

struct Target {
    std::string_view name;  // as scripts/fuzz takes it
    void (*run)(binary::Bytes input);
};

inline constexpr Target kTargets[] = {
    {"unwind_table", unwind_table}, {"exception_table", exception_table},
    {"sled_map", sled_map},         {"elf_file", elf_file},
    {"planner", planner},           {"xray_log", xray_log},
    {"trace", trace_files},
};

}  // namespace luge::fuzz
