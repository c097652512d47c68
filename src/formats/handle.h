// Owns what a C library hands out.
#pragma once

#include <memory>

namespace luge::formats {

template <auto Close>
struct Closer {
    void operator()(auto* object) const { Close(object); }
};

template <typename T, auto Close>
using Handle = std::unique_ptr<T, Closer<Close>>;

}  // namespace luge::formats
