// The way from a parameter to a value, as a user writes it: `r->uri.data`, `*count`, `name[:length]`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace luge::binary {

struct ValuePath {
    struct Step {
        std::string field;  // empty for an index
        uint64_t index = 0;
        std::string before;  // the text that leads up to this step
    };

    std::string text;  // without spaces
    std::string root;
    std::vector<Step> steps;
    unsigned stars = 0;
    // What follows `[:`, which makes it text of that many bytes: a number, or one path.
    std::optional<uint64_t> fixed_length;
    std::vector<ValuePath> length;
};

// Takes a list with commas. Throws a UsageError that says where the mistake is.
std::vector<ValuePath> parse_value_paths(std::string_view text);

}  // namespace luge::binary
