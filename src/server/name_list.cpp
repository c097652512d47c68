#include "server/name_list.h"

#include "support/name_pattern.h"
#include "trace/wording.h"

namespace luge::server {
namespace {

constexpr size_t kLabelWidth = 72;

Json activity_of(const trace::Name& name) {
    using trace::Activity;
    if (name.activity == Activity::kNone) return {};
    if (name.activity == Activity::kInputOutput) return "io";
    if (name.activity == Activity::kBlocked) return "blocked";
    if (name.activity == Activity::kPreempted) return "preempted";
    return trace::wakes_thread(name.activity) && !trace::awaits_thread(name.activity) ? "wake" : "wait";
}

}  // namespace

std::string label_of(const trace::Name& name) {
    const bool is_demangled = !name.symbol.empty();
    return shorten_name(printable(is_demangled ? bare_name(name.text) : name.text), kLabelWidth);
}

Json NameList::json() const {
    std::vector<Json> names;
    for (trace::NameId id = 0; id < is_used_.size(); id++) {
        if (!is_used_[id]) continue;
        const trace::Name& name = trace_.names[id];
        names.push_back(Json::object({{"id", id},
                                      {"label", label_of(name)},
                                      {"sort", trace::sort_of(name)},
                                      {"activity", activity_of(name)}}));
    }
    return names;
}

}  // namespace luge::server
