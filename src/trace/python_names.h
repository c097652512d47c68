// What tells Python's functions apart, since many modules have a `main`, a `load` or a `<module>`.
#pragma once

#include <string>

#include "trace/model.h"

namespace luge::trace {

// `json:load`; or nothing, unless it is a Python function.
inline std::string python_name(const Name& name) {
    return name.kind == Kind::kPython ? name.group + ":" + name.text : "";
}

// `decoder.py:12` or `json/__init__.py:274`; or nothing, unless it is a Python function with a file.
inline std::string python_location(const Name& name) {
    if (name.kind != Kind::kPython || name.file.empty()) return {};
    size_t slash = name.file.rfind('/');
    if (name.file.ends_with("/__init__.py") && slash > 0) slash = name.file.rfind('/', slash - 1);
    return name.file.substr(slash + 1) + ":" + std::to_string(name.line);
}

}  // namespace luge::trace
