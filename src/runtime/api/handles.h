// The opaque types of luge.h are labels.
#pragma once

#include "runtime/labels.h"

namespace luge::runtime {

template <typename Handle>
Label& label_of(const Handle* handle) {
    return *const_cast<Label*>(reinterpret_cast<const Label*>(handle));
}

template <typename Handle>
const Handle* handle_of(const Label* label) {
    return reinterpret_cast<const Handle*>(label);
}

}  // namespace luge::runtime
