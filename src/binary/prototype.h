// Where a function's arguments are at its entry, and its result at its exit, and what they are.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace luge::binary {

class DebugInfo;

struct Scalar {
    enum class Type : uint8_t { kSigned, kUnsigned, kBoolean, kReal, kAddress, kText };

    std::string name;
    Type type = Type::kSigned;
    uint8_t size = 8;
    std::vector<std::pair<int64_t, std::string>> enumerators;
};

// The register or the word of the stack in which a value is passed.
struct Storage {
    enum class Area : uint8_t { kInteger, kReal, kStack };

    Area area = Area::kInteger;
    uint32_t index = 0;  // among the registers for arguments, or the words above the return address
    uint8_t offset = 0;  // of its first byte within that register or word
};

struct StoredScalar {
    Scalar scalar;
    Storage storage;
};

// A small structure appears as its members. What is no scalar, or has been optimised away, is left out.
struct Prototype {
    std::vector<StoredScalar> parameters;
    std::optional<StoredScalar> result;
};

// `is_clone` for a function that the compiler has made from another, and whose parameters it may have
// changed.
std::optional<Prototype> prototype_at(DebugInfo& debug_info, uint64_t address, bool is_clone);

}  // namespace luge::binary
