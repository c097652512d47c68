// Takes what is private out of a trace's descriptions and values. docs/privacy.md lists what stays.
//
// Equal texts get equal stand-ins, such as `<path 3>`, in all files of a trace. So whatever was told apart or
// grouped by a text still is.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "trace/arguments.h"
#include "trace/file_index.h"

namespace luge::trace {

class Scrubber {
public:
    // Call this for every file first, since any of them may mention the host of another.
    void add_host(const std::string& host);

    void scrub(FileIndex& index);
    // Takes a note of arguments or of a result.
    std::string scrubbed_note(std::string_view note);

private:
    std::string stand_in(std::string_view sort, std::string_view text);
    std::string without_hosts(std::string text) const;
    std::string scrubbed_name(std::string_view name);
    std::string scrubbed_sentence(std::string sentence);
    std::string scrubbed_text(std::string_view key, const std::string& text);

    std::map<std::string, std::string> hosts_;
    std::unordered_map<uint64_t, size_t> numbers_;  // by the hash of a text, which may be long
};

}  // namespace luge::trace
