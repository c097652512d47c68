// The names that programs give to their phases and events, by the ids in their records.
//
// Labels are defined only while no ring is being read. The rest is safe from any thread.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "channel/record.h"
#include "recorder/base/journal.h"
#include "recorder/modules/function_table.h"
#include "recorder/processes/traced_process.h"

namespace luge::recorder {

class LabelTable {
public:
    LabelTable(FunctionTable& functions, trace::FileWriter& writer, Journal& journal)
        : functions_(functions), writer_(writer), journal_(journal) {}

    // Returns false if the definition makes no sense.
    bool define(const channel::LabelDefinition& definition, std::string_view group_and_text,
                const TracedProcess& process);
    std::optional<trace::NameId> find(uint32_t label) const {
        return label < names_by_label_.size() && names_by_label_[label] != kUndefined
                   ? std::optional(names_by_label_[label])
                   : std::nullopt;
    }
    void note_crossing(trace::NameId name);
    std::string text_of(trace::NameId name) const;

    // For a salvage. Throws an Error.
    void restore(const Journal::Entries& journal, const std::map<trace::NameId, trace::Name>& names);

private:
    static constexpr trace::NameId kUndefined = UINT32_MAX;

    void bind(uint32_t label, trace::NameId name);

    FunctionTable& functions_;
    trace::FileWriter& writer_;
    Journal& journal_;
    std::vector<trace::NameId> names_by_label_;
    // Processes have different labels for the same name, which the trace has only once.
    std::unordered_map<std::string, trace::NameId> names_by_key_;
    std::mutex crossing_;
    std::unordered_map<trace::NameId, trace::Name> descriptions_;
};

}  // namespace luge::recorder
