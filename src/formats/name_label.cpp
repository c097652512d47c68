#include "formats/name_label.h"

#include <fmt/core.h>

#include "trace/wording.h"

namespace luge::formats {
namespace {

std::string words_for(trace::Kind kind, trace::Role role) {
    return fmt::format("{} {}", trace::kind_name(kind), trace::role_name(role));
}

}  // namespace

std::string name_label(const trace::Trace& trace, trace::NameId name) {
    const std::string words = words_for(trace.names[name].kind, trace.names[name].role);
    const std::string_view module = trace.module_name(name);
    return module.empty() ? words : fmt::format("{} {}", words, module);
}

void apply_name_label(std::string_view label, trace::Name& name) {
    const std::string_view words = label.substr(0, label.find(' ', label.find(' ') + 1));
    for (uint8_t kind = 0; trace::kind_name(trace::Kind{kind}) != "unknown"; kind++) {
        if (!words.starts_with(trace::kind_name(trace::Kind{kind}))) continue;
        for (uint8_t role = 0; trace::role_name(trace::Role{role}) != "unknown"; role++) {
            if (words != words_for(trace::Kind{kind}, trace::Role{role})) continue;
            name.kind = trace::Kind{kind};
            name.role = trace::Role{role};
            name.group = label.substr(std::min(words.size() + 1, label.size()));
        }
    }
}

}  // namespace luge::formats
