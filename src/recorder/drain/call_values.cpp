#include "recorder/drain/call_values.h"

#include <bit>

#include "recorder/calls/system_words.h"
#include "support/secrets.h"

namespace luge::recorder {
namespace {

using Type = Parameter::Type;

constexpr size_t kKnownObjects = 64;

uint64_t unsigned_part(const Parameter& parameter, uint64_t word) {
    word >>= 8 * (parameter.offset % 8);
    return parameter.size >= 8 ? word : word & ((uint64_t{1} << 8 * parameter.size) - 1);
}

int64_t signed_part(const Parameter& parameter, uint64_t word) {
    const unsigned unused = 64 - 8 * std::clamp<unsigned>(parameter.size, 1, 8);
    return static_cast<int64_t>(unsigned_part(parameter, word) << unused) >> unused;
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

std::optional<CallValues::Copied> CallValues::take_copied(std::string_view& rest) {
    const auto head = take_head<channel::CopiedBytes>(rest);
    if (!head || head->size > rest.size()) return std::nullopt;
    const Copied copied{rest.substr(0, head->size), head->state};
    rest.remove_prefix(head->size);
    return copied;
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
    const uint32_t address_bit = shape.address_word != channel::kNoWord ? 1U << shape.address_word : 0;
    const uint32_t copied_words = shape.text_words | address_bit;
    // A socket's address comes after all texts, whatever its position among the arguments.
    for (const uint32_t group : {uint32_t{shape.text_words}, address_bit}) {
        for (uint32_t bits = group; bits != 0; bits &= bits - 1) {
            const std::optional<Copied> copied = take_copied(message);
            if (!copied) return std::nullopt;
            copies_[std::countr_zero(bits)] = *copied;
        }
    }

    note_.clear();
    for (const Parameter& parameter : signature.parameters) {
        if (parameter.word == Parameter::kDerived)
            add(parameter, parameter.key, start->derived, {});
        else if (parameter.type == Type::kObject)
            add_object(parameter, words[parameter.word], process);
        else
            add(parameter, parameter.key, words[parameter.word],
                (copied_words >> parameter.word & 1) != 0 ? copies_[parameter.word] : Copied());
    }
    return note_;
}

std::string_view CallValues::result(const Signature& signature, std::string_view message) {
    note_.clear();
    const auto end = take_head<channel::CallResult>(message);
    if (!end || !signature.result) return note_;
    const Parameter& parameter = *signature.result;
    const int64_t number = signed_part(parameter, end->integer);
    if (parameter.type != Type::kErrorCode) {
        add(parameter, trace::kResultKey, parameter.type == Type::kReal ? end->real : end->integer,
            take_copied(message).value_or(Copied()));
    }
    if (parameter.type == Type::kErrorCode && number != 0) append(trace::kErrorKey, error_name(number));
    if (signature.activity != trace::Activity::kNone || parameter.type == Type::kOrErrno) {
        if (parameter.type != Type::kErrorCode && number == -1)
            append(trace::kErrorKey, error_name(end->error));
    }
    return note_;
}

void CallValues::add(const Parameter& parameter, std::string_view key, uint64_t word, const Copied& copied) {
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
        case Type::kText:
            if (copied.state == channel::CopiedBytes::kUnreadable) return append(key, trace::Address{bits});
            // The text may be a command with secrets in it, as for `system`.
            return append(key,
                          key == trace::kPathKey ? std::string(copied.bytes) : masked_script(copied.bytes),
                          copied.state == channel::CopiedBytes::kCut ? trace::kUnknownSize : 0);
        case Type::kUnknown:
            if (number >= INT32_MIN && number <= UINT32_MAX) return append(key, number);
            [[fallthrough]];
        case Type::kAddress:
            return append(key, trace::Address{bits});
        case Type::kDescriptor:
            return add_descriptor(static_cast<int>(number));
        case Type::kSocketAddress:
            if (!copied.bytes.empty()) append(key, socket_address_text(copied.bytes));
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
