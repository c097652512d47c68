// Where a function's arguments are at its entry, and its result at its exit, and what they are.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "binary/place.h"
#include "binary/value_path.h"

namespace luge::binary {

class DebugInfo;

struct Scalar {
    enum class Type : uint8_t { kSigned, kUnsigned, kBoolean, kReal, kAddress, kFunction, kText };

    std::string name;
    Type type = Type::kSigned;
    uint8_t size = 8;
    uint8_t bit_offset = 0;
    uint8_t bit_size = 0;  // 0 if it has all the bits
    std::vector<std::pair<int64_t, std::string>> enumerators;
};

// What a text's address leads to: its bytes, or a string of libc++, which either holds them or points to
// them.
enum class TextForm : uint8_t { kBytes, kPointerLast, kPointerFirst };

struct StoredScalar {
    Scalar scalar;
    std::optional<Place> place;   // of its first word, or of a text's address; nothing if it cannot be known
    std::optional<Place> rest;    // of a number that is longer than a word
    std::optional<Place> length;  // of a text that does not end at a zero
    uint8_t length_size = 0;
    uint32_t capacity = 0;  // of the array that a text lies in, or 0
    TextForm form = TextForm::kBytes;
};

struct Prototype {
    std::vector<StoredScalar> parameters;
    std::vector<StoredScalar> results;
    std::vector<std::string> mistakes;  // in the paths that were asked for
};

struct FunctionCode {
    uint64_t address = 0;
    std::span<const uint8_t> bytes;  // from its entry on
    bool is_clone = false;  // the compiler has made it from another, and may have changed its parameters
    bool is_local = false;  // by its symbol, so the compiler may have seen all its callers
};

// Has all parameters, or else the values that the paths lead to; and the result, unless a path starts there.
std::optional<Prototype> prototype_of(DebugInfo& debug_info, FunctionCode code,
                                      std::span<const ValuePath> paths);

}  // namespace luge::binary
