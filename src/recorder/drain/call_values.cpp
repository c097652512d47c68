#include "recorder/drain/call_values.h"

#include <bit>
#include <cfloat>

#include "recorder/calls/system_words.h"
#include "support/secrets.h"

namespace luge::recorder {
namespace {

using Type = Parameter::Type;

constexpr size_t kKnownObjects = 64;

unsigned width_of(const Parameter& parameter) {
    return std::clamp<unsigned>(parameter.bit_size > 0 ? parameter.bit_size : 8 * parameter.size, 1, 64);
}

uint64_t unsigned_part(const Parameter& parameter, uint64_t word) {
    return word >> (8 * parameter.offset + parameter.bit_offset) % 64 &
           UINT64_MAX >> (64 - width_of(parameter));
}

int64_t signed_part(const Parameter& parameter, uint64_t word) {
    const unsigned unused = 64 - width_of(parameter);
    return static_cast<int64_t>(unsigned_part(parameter, word) << unused) >> unused;
}

// A number that no value of a trace can hold becomes its digits.
trace::Value long_number(Type type, uint64_t first, uint64_t rest) {
    const __uint128_t bits = __uint128_t{rest} << 64 | first;
    if (type == Type::kReal) {
        long double real = 0;
        std::memcpy(&real, &bits, sizeof real);
        if (!std::isfinite(real) || real == 0 || (std::abs(real) >= DBL_MIN && std::abs(real) <= DBL_MAX))
            return static_cast<double>(real);
        return fmt::format("{:.{}g}", real, LDBL_DIG);
    }
    if (type != Type::kSigned) return rest == 0 ? trace::Value(first) : fmt::to_string(bits);
    const auto number = static_cast<__int128_t>(bits);
    return number == static_cast<int64_t>(first) ? trace::Value(static_cast<int64_t>(first))
                                                 : fmt::to_string(number);
}

// The shortest number that gives the float back, since its exact value has many more digits than were
// written.
double widened(float value) { return std::strtod(fmt::to_string(value).c_str(), nullptr); }

}  // namespace

bool CallValues::describe(std::string_view message) {
    const auto description = take_head<channel::DescriptorDescription>(message);
    if (!description || description->descriptor < 0 || description->address_size > message.size())
        return false;
    const std::string address = socket_address_text(message.substr(0, description->address_size));
    const std::string_view link = message.substr(description->address_size);
    note_.assign(reinterpret_cast<const char*>(&description->descriptor), sizeof description->descriptor);
    if (!address.empty())
        append(description->is_peer != 0 ? trace::kPeerKey : "local", address);
    else if (!link.empty())
        append(trace::kPathKey, std::string(link));
    descriptors_.resize(channel::kDescribedDescriptors);
    descriptors_[description->descriptor % channel::kDescribedDescriptors] = note_;
    return true;
}

bool CallValues::take_fetched(std::string_view rest) {
    fetched_.clear();
    while (const auto head = take_head<channel::Fetched>(rest)) {
        if (head->size > rest.size()) return false;
        fetched_.push_back({*head, rest.substr(0, head->size)});
        rest.remove_prefix(head->size);
    }
    return true;
}

// Null if the value could not be reached.
const CallValues::Fetched* CallValues::fetched(uint32_t tag) const {
    const auto found = std::ranges::find(fetched_, tag, [](const Fetched& each) { return each.head.tag; });
    return found != fetched_.end() && found->head.state != channel::Fetched::kUnreachable ? &*found : nullptr;
}

std::optional<std::string_view> CallValues::arguments(const Signature& signature,
                                                      const TracedProcess& process,
                                                      std::string_view message) {
    const auto start = take_head<channel::CallStart>(message);
    const channel::CallShape& shape = signature.shape;
    std::array<uint64_t, channel::kMostWords> words;

    if (!start || message.size() < shape.words() * sizeof(uint64_t)) return std::nullopt;
    for (unsigned word = 0; word < shape.words(); word++)
        words[word] = take_head<uint64_t>(message).value_or(0);
    if (!take_fetched(message)) return std::nullopt;

    note_.clear();
    for (const Parameter& parameter : signature.parameters)
        add(parameter, parameter.word == Parameter::kDerived ? start->derived : words[parameter.word],
            process);
    return note_;
}

std::string_view CallValues::result(const Signature& signature, const TracedProcess& process,
                                    std::string_view message) {
    note_.clear();
    const auto end = take_head<channel::CallResult>(message);
    if (!end || !take_fetched(message)) return note_;
    for (const Parameter& parameter : signature.results) {
        const int64_t number = signed_part(parameter, end->integer);
        if (parameter.type == Type::kErrorCode) {
            if (number != 0) append(trace::kErrorKey, error_name(number));
            continue;
        }
        add(parameter, parameter.is_real_result ? end->real : end->integer, process);
        if (number == -1 &&
            (signature.activity != trace::Activity::kNone || parameter.type == Type::kOrErrno))
            append(trace::kErrorKey, error_name(end->error));
    }
    return note_;
}

void CallValues::add(const Parameter& parameter, uint64_t word, const TracedProcess& process) {
    if (parameter.fetch == 0) return add_word(parameter, word, process);
    const Fetched* value = fetched(parameter.fetch);
    const Fetched* rest = parameter.size > sizeof word ? fetched(parameter.fetch_of_rest) : value;
    if (value == nullptr || rest == nullptr) return append(parameter.key, trace::Unknown());
    if (parameter.type == Type::kText) return add_text(parameter.key, *value);
    if (parameter.size <= sizeof word) return add_word(parameter, value->head.word, process);
    append(parameter.key, long_number(parameter.type, value->head.word, rest->head.word));
}

void CallValues::add_text(const std::string& key, const Fetched& text) {
    if (text.head.state == channel::Fetched::kUnreadable) return append(key, trace::Address{text.head.word});
    uint64_t cut_from = 0;
    if (text.head.state == channel::Fetched::kCut)
        cut_from = text.head.whole_size != 0 ? std::min(text.head.whole_size, trace::kUnknownSize)
                                             : trace::kUnknownSize;
    // The text may be a command with secrets in it, as for `system`.
    append(key, key == trace::kPathKey ? std::string(text.bytes) : masked_script(text.bytes), cut_from);
}

void CallValues::add_word(const Parameter& parameter, uint64_t word, const TracedProcess& process) {
    const std::string& key = parameter.key;
    const uint64_t bits = unsigned_part(parameter, word);
    const int64_t number = signed_part(parameter, word);
    for (const auto& [value, name] : parameter.enumerators)
        if (value == number || static_cast<uint64_t>(value) == bits) return append(key, name);
    switch (parameter.type) {
        case Type::kUnsigned:
            return append(key, bits);
        case Type::kBoolean:
            return append(key, uint64_t{bits != 0});
        case Type::kReal:
            return append(key, parameter.size == sizeof(float)
                                   ? widened(std::bit_cast<float>(static_cast<uint32_t>(bits)))
                                   : std::bit_cast<double>(bits));
        case Type::kUnknown:
            return append(key, trace::Unknown());
        case Type::kObject:
            return add_object(parameter, word, process);
        case Type::kFunction:
            if (std::string name = process.function_at(bits); !name.empty())
                return append(key, std::move(name));
            return append(key, trace::Address{bits});
        case Type::kUntyped:
            if (number >= INT32_MIN && number <= UINT32_MAX) return append(key, number);
            [[fallthrough]];
        case Type::kAddress:
            return append(key, trace::Address{bits});
        case Type::kDescriptor:
            return add_descriptor(static_cast<int>(number));
        case Type::kSocketAddress:
            if (const Fetched* address = fetched(channel::Fetched::kSocketAddressTag);
                address && !address->bytes.empty())
                append(key, socket_address_text(address->bytes));
            return;
        case Type::kOpenFlags:
            return append(key, open_flags_text(static_cast<int>(number)));
        case Type::kOptional:
        case Type::kSeconds:
        case Type::kMicroseconds:
            if (bits != 0)
                append(key, bits * (parameter.type == Type::kSeconds        ? 1'000'000'000
                                    : parameter.type == Type::kMicroseconds ? 1000
                                                                            : 1));
            return;
        default:
            return append(key, number);
    }
}

void CallValues::add_descriptor(int descriptor) {
    append("fd", int64_t{descriptor});
    if (descriptor < 0 || descriptors_.size() != channel::kDescribedDescriptors) return;
    std::string_view description = descriptors_[descriptor % channel::kDescribedDescriptors];
    if (take_head<int32_t>(description) == descriptor) note_ += description;
}

void CallValues::add_object(const Parameter& parameter, uint64_t address, const TracedProcess& process) {
    append(parameter.key, trace::Address{address});
    objects_.resize(kKnownObjects);
    KnownObject& known = objects_[address / sizeof(uint64_t) % kKnownObjects];
    if (known.address != address) known = {address, process.variable_at(address)};
    if (!known.name.empty()) append(trace::kObjectNameKey, known.name);
}

void CallValues::append(std::string_view key, trace::Value value, uint64_t cut_from) {
    trace::append_argument(note_, {std::string(key), std::move(value), cut_from});
}

}  // namespace luge::recorder
