#include "support/features.h"

#include <algorithm>
#include <cassert>

#include "support/error.h"

namespace luge {
namespace {

constexpr Feature kFeatures[] = {
#include "features.inc"
};

}  // namespace

std::string Feature::remedy() const { return fmt::format("install {}, and build Luge again", needs); }

std::span<const Feature> all_features() { return kFeatures; }

void throw_left_out(std::string_view name) {
    const Feature* feature = std::ranges::find(kFeatures, name, &Feature::name);
    assert(feature != std::end(kFeatures));
    throw Error("this Luge was built without {}; {}", feature->title, feature->remedy());
}

}  // namespace luge
