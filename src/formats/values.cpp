#include "formats/values.h"

#include "support/text.h"

namespace luge::formats {

std::string nul_free_text(std::string_view bytes) {
    std::string text;
    for (char letter : valid_utf8(bytes)) text.append(letter == 0 ? "\\x00" : std::string_view(&letter, 1));
    return text;
}

PlainValue plain_value(const trace::Argument& argument) {
    return std::visit(
        [&]<typename T>(const T& held) -> PlainValue {
            if constexpr (std::is_arithmetic_v<T>) return held;
            return nul_free_text(trace::value_text(argument));
        },
        argument.value);
}

std::vector<trace::Argument> shown_arguments(const analysis::Call& call) {
    std::vector<trace::Argument> arguments = trace::read_arguments(call.arguments);
    if (call.outcome != trace::Outcome::kReturned)
        arguments.push_back({"ending", std::string(trace::outcome_name(call.outcome))});
    if (call.inherited)
        arguments.push_back({"inherited", std::string("from before this process's recording")});
    return arguments;
}

}  // namespace luge::formats
