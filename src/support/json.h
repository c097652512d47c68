// Writes JSON values. Results are streamed row by row, so there is no document to build or to parse.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/text.h"

namespace luge {

// The text of one value. The constructors are implicit, so that an object reads as a list of pairs.
class Json {
public:
    using Members = std::vector<std::pair<std::string_view, Json>>;

    // NOLINTBEGIN(google-explicit-constructor)
    Json() : text_("null") {}
    Json(std::integral auto value) : text_(fmt::to_string(value)) {}
    Json(double value) : text_(std::isfinite(value) ? fmt::to_string(value) : "null") {}
    Json(const std::convertible_to<std::string_view> auto& bytes) : text_(json_string(bytes)) {}
    template <typename T>
    Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
    template <std::integral T>
    Json(const std::vector<T>& numbers) : text_("[") {
        for (T number : numbers) {
            const fmt::format_int digits(number);
            text_.append(text_.size() > 1 ? "," : "").append(digits.data(), digits.size());
        }
        text_ += ']';
    }
    template <typename T>
    Json(const std::vector<T>& elements) : text_("[") {
        for (const T& element : elements)
            text_.append(text_.size() > 1 ? ", " : "").append(Json(element).text_);
        text_ += ']';
    }
    // NOLINTEND(google-explicit-constructor)

    static Json object(const Members& members) {
        Json json;
        json.text_.assign(1, '{');  // with a literal, gcc 12 warns of an overflow that cannot happen
        for (const auto& [name, value] : members)
            json.text_.append(json.text_.size() > 1 ? ", " : "")
                .append(json_string(name))
                .append(": ")
                .append(value.text_);
        json.text_ += '}';
        return json;
    }
    // Null for empty text.
    static Json if_known(std::string_view bytes) { return bytes.empty() ? Json() : Json(bytes); }

    const std::string& text() const { return text_; }

private:
    std::string text_;
};

}  // namespace luge
