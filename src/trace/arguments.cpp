#include "trace/arguments.h"

#include <fmt/format.h>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <cmath>

#include "support/overloaded.h"
#include "support/secrets.h"

namespace luge::trace {
namespace {

using protozero::pbf_wire_type;
using protozero::tag_and_type;

constexpr uint32_t kArgument = 1;
enum Field : uint32_t { kKey = 1, kSigned, kUnsigned, kReal, kText, kBytes, kAddress, kCutFrom, kUnknown };

std::string_view view_of(protozero::data_view bytes) { return {bytes.data(), bytes.size()}; }

void read_fields(protozero::pbf_reader message, ArgumentReader& argument) {
    while (message.next()) {
        switch (message.tag_and_type()) {
            case tag_and_type(kKey, pbf_wire_type::length_delimited):
                argument.key = view_of(message.get_view());
                break;
            case tag_and_type(kSigned, pbf_wire_type::varint):
                argument.value = message.get_sint64();
                break;
            case tag_and_type(kUnsigned, pbf_wire_type::varint):
                argument.value = message.get_uint64();
                break;
            case tag_and_type(kReal, pbf_wire_type::fixed64):
                argument.value = message.get_double();
                break;
            case tag_and_type(kText, pbf_wire_type::length_delimited):
                argument.value = view_of(message.get_view());
                break;
            case tag_and_type(kBytes, pbf_wire_type::length_delimited):
                argument.value = ArgumentReader::BlobView{view_of(message.get_view())};
                break;
            case tag_and_type(kAddress, pbf_wire_type::varint):
                argument.value = Address{message.get_uint64()};
                break;
            case tag_and_type(kCutFrom, pbf_wire_type::varint):
                argument.cut_from = message.get_uint64();
                break;
            case tag_and_type(kUnknown, pbf_wire_type::varint):
                argument.value = Unknown();
                [[fallthrough]];
            default:
                message.skip();
        }
    }
}

std::string hexadecimal(std::string_view bytes) {
    const auto* first = reinterpret_cast<const uint8_t*>(bytes.data());
    return fmt::format("{:02x}", fmt::join(first, first + bytes.size(), ""));
}

}  // namespace

void append_argument(std::string& note, const Argument& argument) {
    protozero::pbf_writer list(note);
    protozero::pbf_writer message(list, kArgument);
    message.add_bytes(kKey, argument.key);
    uint64_t cut_from = argument.cut_from;
    auto add_bytes = [&](Field field, const std::string& bytes) {
        if (bytes.size() > kMaxValueBytes) cut_from = std::max<uint64_t>(cut_from, bytes.size());
        message.add_bytes(field, bytes.data(), std::min(bytes.size(), kMaxValueBytes));
    };
    std::visit(Overloaded{[&](int64_t value) { message.add_sint64(kSigned, value); },
                          [&](uint64_t value) { message.add_uint64(kUnsigned, value); },
                          [&](double value) { message.add_double(kReal, value); },
                          [&](const std::string& text) {
                              if (may_have_url(text)) return add_bytes(kText, masked_urls(text));
                              add_bytes(kText, text);
                          },
                          [&](const Blob& blob) { add_bytes(kBytes, blob.bytes); },
                          [&](Unknown) { message.add_bool(kUnknown, true); },
                          [&](Address address) { message.add_uint64(kAddress, address.value); }},
               argument.value);
    if (cut_from != 0) message.add_uint64(kCutFrom, cut_from);
}

[[gnu::flatten]] bool ArgumentReader::next() {
    try {
        protozero::pbf_reader list(rest_.data(), rest_.size());
        if (!list.next(kArgument, pbf_wire_type::length_delimited)) return false;
        key = {};
        value = int64_t{0};
        cut_from = 0;
        read_fields(list.get_message(), *this);
        rest_.remove_prefix(rest_.size() - list.length());
        return true;
    } catch (const protozero::exception&) {
        return false;  // a writer cuts a note that is too long
    }
}

std::vector<Argument> read_arguments(std::string_view note) {
    const Overloaded copy{[](auto plain) { return Value(plain); },
                          [](std::string_view text) { return Value(std::string(text)); },
                          [](ArgumentReader::BlobView blob) { return Value(Blob{std::string(blob.bytes)}); }};
    std::vector<Argument> arguments;
    for (ArgumentReader reader(note); reader.next();)
        arguments.push_back({std::string(reader.key), std::visit(copy, reader.value), reader.cut_from});
    return arguments;
}

const Argument* find_argument(std::span<const Argument> arguments, std::string_view key) {
    const auto found = std::ranges::find(arguments, key, &Argument::key);
    return found != arguments.end() ? &*found : nullptr;
}

std::string value_text(const Argument& argument) {
    std::string text =
        std::visit(Overloaded{[](const auto& plain) { return fmt::to_string(plain); },
                              [](const Unknown&) { return std::string(1, '?'); },
                              [](const Blob& blob) { return hexadecimal(blob.bytes); },
                              [](const Address& address) { return fmt::format("{:#x}", address.value); }},
                   argument.value);
    if (argument.cut_from == kUnknownSize) return text + "...";
    return argument.cut_from == 0 ? text : fmt::format("{}... (cut from {} bytes)", text, argument.cut_from);
}

std::string arguments_text(std::span<const Argument> arguments) {
    std::string text;
    for (const Argument& argument : arguments) {
        const std::string_view quote = std::holds_alternative<std::string>(argument.value) ? "\"" : "";
        fmt::format_to(std::back_inserter(text), "{}{}={}{}{}", text.empty() ? "" : " ", argument.key, quote,
                       value_text(argument), quote);
    }
    return text;
}

Json value_json(const Argument& argument) {
    return std::visit(
        [&]<typename T>(const T& held) {
            if constexpr (std::is_arithmetic_v<T>) {
                if (std::isfinite(held)) return Json(held);
            }
            return std::is_same_v<T, Unknown> ? Json() : Json(value_text(argument));
        },
        argument.value);
}

Json arguments_json(std::span<const Argument> arguments) {
    Json::Members members;
    for (const Argument& argument : arguments) members.emplace_back(argument.key, value_json(argument));
    return Json::object(members);
}

double value_number(const Value& value) {
    return std::visit(
        []<typename T>(const T& held) -> double {
            if constexpr (std::is_arithmetic_v<T>) return static_cast<double>(held);
            return NAN;
        },
        value);
}

}  // namespace luge::trace
