// The parts of Luge that a build may leave out. The list comes from the calls of luge_feature() in CMake.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace luge {

struct Feature {
    std::string_view name;   // `sqlite`; an adapter's is the NAME of libluge-NAME.so
    std::string_view title;  // `the SQLite export`
    std::string_view needs;  // `libsqlite3-dev`
    bool is_built = false;

    std::string remedy() const;
};

std::span<const Feature> all_features();

// Throws an Error that names what to install. It is all that the left_out.cpp of a feature does.
[[noreturn]] void throw_left_out(std::string_view name);

}  // namespace luge
