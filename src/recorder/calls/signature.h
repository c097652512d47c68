// What the values of a captured call mean. The runtime gets only the shape.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "binary/prototype.h"
#include "channel/captured_call.h"
#include "recorder/base/packing.h"
#include "trace/model.h"

namespace luge::recorder {

struct Parameter {
    // The first six are those of binary::Scalar.
    enum class Type : uint8_t {
        kSigned,
        kUnsigned,
        kBoolean,
        kReal,
        kAddress,
        kText,
        kUnknown,  // a number if it is small, and else an address
        kDescriptor,
        kObject,  // an address, with the name of the variable there
        kSocketAddress,
        kOpenFlags,
        // These three are left out if they are 0.
        kOptional,
        kSeconds,
        kMicroseconds,
        // These two are results.
        kOrErrno,  // -1 means that errno has the cause
        kErrorCode,
    };
    // Stands for the value that the runtime derives.
    static constexpr uint8_t kDerived = channel::kNoWord;

    std::string key;
    Type type = Type::kSigned;
    uint8_t word = 0;
    uint8_t size = 8;
    uint8_t offset = 0;
    std::vector<std::pair<int64_t, std::string>> enumerators;
};

struct Signature {
    std::string name;  // of a library call; empty for a function, which keeps its own
    trace::Activity activity = trace::Activity::kNone;
    channel::CallShape shape;
    std::vector<Parameter> parameters;
    std::optional<Parameter> result;
    bool only_from_outside = false;  // a module's calls of its own function are passed over
    bool is_skipped = false;
    bool only_ends_calls = false;  // of others, which leave by a tail call to it

    // Even if the runtime has not seen it begin.
    bool always_reports_end() const {
        return !only_ends_calls && !is_skipped &&
               (shape.is_always_recorded || shape.role < channel::CallRole::kLocksMutex);
    }
    // Whether other calls' records depend on its probes.
    bool tells_runtime() const {
        using Role = channel::CallRole;
        return only_ends_calls || shape.role == Role::kOpens || shape.role == Role::kAccepts ||
               shape.role == Role::kChangesDescriptor || shape.role == Role::kCallsByNumber ||
               trace::awaits_thread(activity);
    }
    // Sets the parameters and the result, and the shape that they need.
    void take(const binary::Prototype& prototype);

    void pack(Packer& packer) const;
    void unpack(Unpacker& unpacker);
};

}  // namespace luge::recorder
