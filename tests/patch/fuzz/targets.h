// Feeds arbitrary bytes to each parser, and to the planner. libFuzzer and the unit tests both call these.
#pragma once

#include <array>
#include <string_view>

#include "binary/elf_file.h"

namespace luge::fuzz {

struct Target {
    std::string_view name;  // also that of its folder in findings/
    void (*run)(binary::Bytes input);
};

extern const std::array<Target, 5> kTargets;

}  // namespace luge::fuzz
