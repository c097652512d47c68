#include "server/request.h"

#include <charconv>

#include "support/error.h"
#include "trace/layout.h"

namespace luge::server {
namespace {

constexpr int kSchemaVersion = 1;

template <typename T>
T required(std::optional<T> value, std::string_view name) {
    if (!value) throw UsageError("the parameter '{}' is missing", name);
    return *std::move(value);
}

}  // namespace

std::optional<std::string> Request::text_if_given(std::string_view name) const {
    const auto found = parameters.find(name);
    return found != parameters.end() ? std::optional(found->second) : std::nullopt;
}

std::string Request::text(std::string_view name) const { return required(text_if_given(name), name); }

std::optional<int64_t> Request::number_if_given(std::string_view name, int64_t least, int64_t most) const {
    const std::optional<std::string> digits = text_if_given(name);
    if (!digits) return std::nullopt;
    int64_t value = 0;
    const auto [end, error] = std::from_chars(digits->data(), digits->data() + digits->size(), value);
    if (error != std::errc() || end != digits->data() + digits->size() || value < least || value > most)
        throw UsageError("the parameter '{}' must be a whole number from {} to {}", name, least, most);
    return value;
}

int64_t Request::number(std::string_view name, int64_t least, int64_t most) const {
    return required(number_if_given(name, least, most), name);
}

std::optional<int64_t> Request::time_if_given(std::string_view name) const {
    return number_if_given(name, -2 * trace::kMaxTime, 2 * trace::kMaxTime);
}

int64_t Request::time(std::string_view name) const { return required(time_if_given(name), name); }

std::string Request::key() const {
    std::string key = path;
    for (const auto& [name, value] : parameters) key += json_string(name) + json_string(value);
    return key;
}

Reply json_reply(Json::Members members, Status status) {
    members.emplace(members.begin(), "schema_version", kSchemaVersion);
    return {status, "application/json", Json::object(members).text()};
}

Reply error_reply(Status status, std::string_view message) {
    return json_reply({{"error", message}}, status);
}

}  // namespace luge::server
