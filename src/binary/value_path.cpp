#include "binary/value_path.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "support/error.h"

namespace luge::binary {
namespace {

constexpr size_t kMostPaths = 32;
constexpr uint64_t kLargestIndex = 1 << 20;

class PathParser {
public:
    explicit PathParser(std::string_view text) : text_(text) {}

    std::vector<ValuePath> list() {
        std::vector<ValuePath> paths;
        do paths.push_back(path(true));
        while (take(","));
        if (at_ < text_.size()) fail("'.', '->', '[' or ','");
        if (paths.size() > kMostPaths)
            throw UsageError("there are too many values: the most is {}", kMostPaths);
        return paths;
    }

private:
    [[noreturn]] void fail(std::string_view wanted) const {
        throw UsageError("{} should come {}, and not {}", wanted,
                         at_ == 0 ? "first" : fmt::format("after '{}'", text_.substr(0, at_)),
                         at_ == text_.size() ? "the end" : fmt::format("'{}'", text_.substr(at_)));
    }

    bool take(std::string_view token) {
        while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_])) != 0) at_++;
        const bool is_there = text_.substr(at_).starts_with(token);
        at_ += is_there ? token.size() : 0;
        return is_there;
    }

    std::string word(std::string_view wanted) {
        take("");
        const size_t start = at_;
        auto is_letter = [](unsigned char letter) {
            return std::isalnum(letter) != 0 || letter == '_' || letter >= 0x80;
        };
        while (at_ < text_.size() && is_letter(text_[at_])) at_++;
        if (at_ == start) fail(wanted);
        return std::string(text_.substr(start, at_ - start));
    }

    std::optional<uint64_t> number() {
        take("");
        uint64_t value = 0;
        const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
        if (error == std::errc::invalid_argument) return std::nullopt;
        if (error != std::errc() || value > kLargestIndex)
            fail(fmt::format("a number up to {}", kLargestIndex));
        at_ = end - text_.data();
        return value;
    }

    std::string since(size_t start) const {
        std::string text(text_.substr(start, at_ - start));
        std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
        return text;
    }

    ValuePath path(bool may_have_length) {
        ValuePath path;
        const size_t start = at_;
        while (take("*")) path.stars++;
        const size_t root = at_;
        path.root = word("a parameter's name");
        for (bool has_length = false; !has_length;) {
            const std::string before = since(root);
            if (take("->") || take(".") || take("%")) {
                path.steps.push_back({word("a field's name"), 0, before});
                continue;
            }
            if (!take("[")) break;
            has_length = may_have_length && take(":");
            const std::optional<uint64_t> value = number();
            if (has_length && !value) path.length.push_back(this->path(false));
            if (has_length) path.fixed_length = value;
            if (!has_length && !value) fail("a number");
            if (!has_length) path.steps.push_back({"", *value, before});
            if (!take("]")) fail("']'");
        }
        path.text = since(start);
        return path;
    }

    const std::string_view text_;
    size_t at_ = 0;
};

}  // namespace

std::vector<ValuePath> parse_value_paths(std::string_view text) { return PathParser(text).list(); }

}  // namespace luge::binary
