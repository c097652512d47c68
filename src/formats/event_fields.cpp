#include "formats/event_fields.h"

namespace luge::formats {
namespace {

using analysis::EventRatio;
using analysis::EventSum;

std::optional<double> value_of(const std::optional<EventRatio::Value>& ratio) {
    return ratio ? std::optional(ratio->value) : std::nullopt;
}

}  // namespace

std::string EventFields::csv_heads() const {
    std::string heads;
    for (trace::NameId event : list_.events)
        for (const char* part : {"Self:", "Total:", "SelfError:", "TotalError:"})
            heads += ',' + csv_string(part + trace_.names[event].text);
    for (const EventRatio& ratio : list_.ratios)
        heads += fmt::format(R"(,"Self:{0}","Total:{0}")", ratio.key);
    return heads;
}

std::string EventFields::csv_fields(const analysis::CallSums& sums) const {
    std::string fields;
    for (trace::NameId event : list_.events) {
        const EventSum sum = sums.of_event(event);
        fields += fmt::format(",{},{},{},{}", sum.self.rounded(), sum.total.rounded(), sum.self.error(),
                              sum.total.error());
    }
    for (const EventRatio& ratio : list_.ratios) {
        for (auto part : {&EventSum::self, &EventSum::total}) {
            const std::optional<double> value = value_of(ratio.of(sums, part));
            fields += value ? fmt::format(",{:.6f}", *value) : ",";
        }
    }
    return fields;
}

void EventFields::add_json(Json::Members& members, const analysis::CallSums& sums) const {
    if (list_.events.empty()) return;
    Json::Members events;
    for (trace::NameId event : list_.events) {
        const EventSum sum = sums.of_event(event);
        events.emplace_back(trace_.names[event].text, Json::object({{"self", sum.self.rounded()},
                                                                    {"total", sum.total.rounded()},
                                                                    {"self_error", sum.self.error()},
                                                                    {"total_error", sum.total.error()}}));
    }
    Json::Members ratios;
    for (const EventRatio& ratio : list_.ratios)
        ratios.emplace_back(ratio.key, Json::object({{"self", value_of(ratio.of(sums, &EventSum::self))},
                                                     {"total", value_of(ratio.of(sums, &EventSum::total))}}));
    members.insert(members.end(), {{"events", Json::object(events)}, {"ratios", Json::object(ratios)}});
}

void EventFields::add_whole_json(Json::Members& members, const analysis::CallSums& whole) const {
    if (list_.events.empty()) return;
    Json::Members events;
    for (trace::NameId event : list_.events) {
        const EventSum sum = whole.of_event(event);
        events.emplace_back(trace_.names[event].text,
                            Json::object({{"total", sum.total.rounded()},
                                          {"total_error", sum.total.error()},
                                          {"luge", analysis::EventAmount{sum.luges}.rounded()}}));
    }
    Json::Members ratios;
    for (const EventRatio& ratio : list_.ratios)
        ratios.emplace_back(ratio.key, value_of(ratio.of(whole, &EventSum::total)));
    members.insert(members.end(), {{"events", Json::object(events)}, {"ratios", Json::object(ratios)}});
}

}  // namespace luge::formats
