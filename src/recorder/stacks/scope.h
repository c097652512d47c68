// The calls that --inside and --depth keep. The recorder skips the others that reach it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace luge::recorder {

struct Scope {
    bool needs_root = false;  // an outermost call must be one of a function that --inside names
    uint32_t depth = UINT32_MAX;

    bool is_narrow() const { return needs_root || depth != UINT32_MAX; }
    bool admits(size_t open_calls, bool is_root) const {
        return open_calls < depth && (open_calls > 0 || is_root || !needs_root);
    }
};

}  // namespace luge::recorder
