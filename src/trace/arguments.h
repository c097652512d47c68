// The named values that a call or an event carries, and their form in a note.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "support/json.h"

namespace luge::trace {

struct Blob {
    std::string bytes;

    bool operator==(const Blob&) const = default;
};

struct Address {
    uint64_t value = 0;

    bool operator==(const Address&) const = default;
};

// The compiler has removed it, nothing tells where it is, or a pointer on the way to it leads nowhere.
struct Unknown {
    bool operator==(const Unknown&) const = default;
};

using Value = std::variant<int64_t, uint64_t, double, std::string, Blob, Address, Unknown>;

struct Argument {
    std::string key;
    Value value;
    uint64_t cut_from = 0;  // the size of text or bytes of which only the start was kept

    bool operator==(const Argument&) const = default;
};

// For cut_from, where the end was never looked for.
constexpr uint64_t kUnknownSize = INT64_MAX;

// Text or bytes beyond this are cut.
constexpr size_t kMaxValueBytes = 64 << 10;

// The keys of what a Role implies.
constexpr std::string_view kValueKey = "value";  // of a counter or an annotation
constexpr std::string_view kDataKey = "data";    // of a custom event
constexpr std::string_view kFlowIdKey = "id";
constexpr std::string_view kFlowStepKey = "step";  // `start`, `step` or `end`
constexpr std::string_view kThreadKey = "thread";  // the id of the thread that started a range

// The keys of what an Activity implies.
constexpr std::string_view kResultKey = "result";
constexpr std::string_view kErrorKey = "error";
constexpr std::string_view kPathKey = "path";
constexpr std::string_view kPeerKey = "peer";
constexpr std::string_view kBytesKey = "bytes";  // that were asked for
constexpr std::string_view kRequestedKey = "requested_ns";
constexpr std::string_view kObjectNameKey = "name";
constexpr std::string_view kHolderKey = "holder";  // the id of a thread, as kThreadKey is for a join

// What the recorder and the importer both call XRay's events. A typed one's number follows after a space.
constexpr std::string_view kXRayGroup = "xray";
constexpr std::string_view kXRayCustomEvent = "xray custom event";
constexpr std::string_view kXRayTypedEvent = "xray typed event";

// Masks the credentials in URLs.
void append_argument(std::string& note, const Argument& argument);
// Reads a note's arguments one by one and copies nothing, for a reader of millions. It stops at a fault.
class ArgumentReader {
public:
    struct BlobView {
        std::string_view bytes;
    };

    explicit ArgumentReader(std::string_view note) : rest_(note) {}

    // Fills in the members below, or returns false.
    bool next();

    std::string_view key;
    std::variant<int64_t, uint64_t, double, std::string_view, BlobView, Address, Unknown> value;
    uint64_t cut_from = 0;

private:
    std::string_view rest_;
};

// A malformed note gives the arguments that come before the fault.
std::vector<Argument> read_arguments(std::string_view note);

// Null if there is none.
const Argument* find_argument(std::span<const Argument> arguments, std::string_view key);

// The value for people. Bytes are hexadecimal, and a cut value says so. Text is still any bytes at all.
std::string value_text(const Argument& argument);
// All arguments for people: `bytes=512 path="/tmp/a"`.
std::string arguments_text(std::span<const Argument> arguments);
// Finite numbers are numbers, an unknown value is null, and anything else is its value_text().
Json value_json(const Argument& argument);
Json arguments_json(std::span<const Argument> arguments);
// Returns NaN if the value is not numeric.
double value_number(const Value& value);

}  // namespace luge::trace
