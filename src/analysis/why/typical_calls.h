// What the typical calls of a name do, as the measure for its slow ones.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/why/stretch_profile.h"

namespace luge::analysis {

struct Evidence;

class TypicalCalls {
public:
    // `all_calls` is how often the name was called, timed or not.
    TypicalCalls(const Evidence& evidence, uint64_t all_calls) : evidence_(evidence), all_calls_(all_calls) {}

    void add(const StretchProfile& profile);

    // A path's means in one typical call.
    struct Mean {
        Times own;
        Times direct;
        Times total;
        double calls = 0;
    };
    // The means for each node of the profile. They are zero for a path that no typical call has.
    std::vector<Mean> means_for(const StretchProfile& profile) const;

    // Whether few typical calls call this name. Always false for a function that is not always timed.
    bool is_rare(NameId name) const;
    // How often a typical call calls this name, by any path.
    double calls_of(NameId name) const;
    // Whether calls_of() rests on the typical calls. If not, it is the mean of all calls, which the slow ones
    // raise.
    bool knows_calls_of(NameId name) const;
    std::optional<uint64_t> median_bytes(NameId name) const;

private:
    struct OfName {
        uint64_t callers = 0;  // how many of the typical calls called this name
        uint64_t calls = 0;
        uint64_t weighted_calls = 0;
        std::vector<uint64_t> bytes;
    };

    Times mean_of(const Times& sum) const;

    const Evidence& evidence_;
    const uint64_t all_calls_;
    int64_t count_ = 0;
    StretchProfile sum_;

    std::map<NameId, OfName> by_name_;
};

// From fewer randomly chosen calls than this, the number of all calls cannot be told.
constexpr uint64_t kLeastChosenCalls = 8;

std::optional<uint64_t> number_in(std::string_view arguments, std::string_view key);
// What a call of I/O moved, or else what it asked for.
std::optional<uint64_t> bytes_moved(std::string_view arguments);

}  // namespace luge::analysis
