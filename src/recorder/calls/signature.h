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
    enum class Type : uint8_t {
        kSigned,
        kUnsigned,
        kBoolean,
        kReal,
        kAddress,
        kText,
        kFunction,  // an address, shown as the name of the function there
        kUnknown,   // nothing tells where it is
        kUntyped,   // a number if it is small, and else an address
        kDescriptor,
        kObject,  // an address, with the name of the variable there
        kSocketAddress,
        kOpenFlags,
        kOptional,      // a number that is left out if it is 0
        kSeconds,       // a duration, left out if it is 0
        kMicroseconds,  // a duration, left out if it is 0
        kOrErrno,       // a result, where -1 means that errno has the cause
        kErrorCode,     // a result that is 0 or an error's number
    };
    // As a `word`: the value is not an argument, but one that the runtime derives, such as a lock's holder.
    static constexpr uint8_t kDerived = channel::kNoWord;

    std::string key;
    Type type = Type::kSigned;
    uint8_t word = 0;  // which of the captured words has the value
    uint8_t size = 8;
    uint8_t offset = 0;  // of the value's bytes in that word
    std::vector<std::pair<int64_t, std::string>> enumerators;
    uint8_t bit_offset = 0;
    uint8_t bit_size = 0;
    // The tags of the fetches that have the value in place of a word, and the rest of a long number; or 0.
    uint32_t fetch = 0;
    uint32_t fetch_of_rest = 0;
    bool is_real_result = false;  // it is returned in a floating-point register
};

// Adds the fetch unless the list has it, and returns its tag; or 0 if the list is full.
uint32_t add_fetch(channel::Fetch fetch, std::vector<channel::Fetch>& fetches);

struct Signature {
    std::string name;  // of a library call; empty for a function, which keeps its own
    trace::Activity activity = trace::Activity::kNone;
    channel::CallShape shape;
    std::vector<Parameter> parameters;
    std::vector<Parameter> results;
    // The shape refers to these once they are in the channel.
    std::vector<channel::Fetch> fetches_at_entry;
    std::vector<channel::Fetch> fetches_at_exit;
    bool only_from_outside = false;  // a module's calls of its own function are not recorded
    bool is_skipped = false;         // by --skip; it has probes only because the runtime needs them
    bool only_ends_calls = false;    // its exits give the results of calls that leave by a tail call to it
    uint32_t goes_on_for = 0;        // then the address of the function that makes those calls

    // Whether a call's exit is recorded even if the runtime has not seen its entry, as after attaching.
    bool reports_end(bool waits_on_futex) const {
        return !only_ends_calls && !is_skipped &&
               (shape.is_always_recorded || !channel::is_recorded_conditionally(shape.role) ||
                (waits_on_futex && shape.role != channel::CallRole::kWakesUp));
    }
    // Whether other calls' records depend on its probes.
    bool tells_runtime() const {
        using Role = channel::CallRole;
        return only_ends_calls || shape.role == Role::kOpens || shape.role == Role::kAccepts ||
               shape.role == Role::kChangesDescriptor || shape.role == Role::kCallsByNumber ||
               trace::awaits_thread(activity);
    }
    // Adds the parameters and the results, with the words and the fetches that they need.
    void take(const binary::Prototype& prototype);

    void pack(Packer& packer) const;
    void unpack(Unpacker& unpacker);
};

}  // namespace luge::recorder
