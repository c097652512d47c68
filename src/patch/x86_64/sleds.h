// The sizes of XRay's sleds. Each starts with a two-byte jump over the rest, or with the function's `ret`.
#pragma once

#include "binary/sled_map.h"

namespace luge::patch {

inline constexpr uint32_t kSledHeadSize = 2;

constexpr uint32_t sled_size(binary::SledKind kind) {
    if (kind == binary::SledKind::kCustomEvent) return 17;
    if (kind == binary::SledKind::kTypedEvent) return 22;
    return 11;
}

}  // namespace luge::patch
