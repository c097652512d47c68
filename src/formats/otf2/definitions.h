// The global definitions of an OTF2 archive that a trace has a use for. One that is missing reads as empty.
#pragma once

#include <otf2/otf2.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "trace/arguments.h"

namespace luge::formats {

struct Otf2Definitions {
    static constexpr OTF2_StringRef kNone = OTF2_UNDEFINED_STRING;

    struct Location {
        OTF2_StringRef name = kNone;
        OTF2_LocationGroupRef group = 0;
        uint64_t events = 0;
    };
    struct Region {
        OTF2_StringRef name = kNone;
        OTF2_StringRef symbol = kNone;
        OTF2_StringRef description = kNone;
        OTF2_StringRef file = kNone;
        uint32_t line = 0;
        OTF2_Paradigm paradigm = OTF2_PARADIGM_UNKNOWN;
    };
    struct MetricMember {
        OTF2_StringRef name = kNone;
        double scale = 1;
    };
    // Of ranks.
    struct Group {
        std::vector<uint64_t> members;
        bool is_self = false;
        bool has_global_members = false;  // so records give a rank in the job, and not an index
    };
    struct Communicator {
        OTF2_StringRef name = kNone;
        std::array<OTF2_GroupRef, 2> groups{};  // the same, but for an intercommunicator
    };

    // Reads at most `most` definitions, and returns whether the library found no fault.
    bool read(OTF2_Reader* reader, uint64_t most);

    std::string text(OTF2_StringRef id) const;
    // The string, or else `#12` for the thing that it was to name.
    std::string name(OTF2_StringRef id, uint64_t thing) const;
    bool is_mpi(OTF2_RegionRef region) const;
    // Takes null too.
    std::vector<trace::Argument> arguments_of(const OTF2_AttributeList* list) const;

    uint64_t ticks_per_second = 0;
    uint64_t first_tick = 0;
    std::unordered_map<OTF2_StringRef, std::string> strings;
    std::map<OTF2_LocationRef, Location> locations;
    std::unordered_map<OTF2_RegionRef, Region> regions;
    std::unordered_map<OTF2_CallingContextRef, OTF2_RegionRef> contexts;
    std::unordered_map<OTF2_MetricMemberRef, MetricMember> members;
    std::unordered_map<OTF2_MetricRef, std::vector<OTF2_MetricMemberRef>> metrics;
    std::vector<OTF2_LocationRef> rank_locations;  // one of each MPI rank
    std::unordered_map<OTF2_GroupRef, Group> rank_groups;
    std::unordered_map<OTF2_CommRef, Communicator> communicators;
    std::unordered_map<OTF2_RmaWinRef, OTF2_CommRef> windows;
    // The names of location groups, attributes and parameters.
    std::unordered_map<OTF2_LocationGroupRef, std::optional<OTF2_StringRef>> groups;
    std::unordered_map<OTF2_AttributeRef, std::optional<OTF2_StringRef>> attributes;
    std::unordered_map<OTF2_ParameterRef, std::optional<OTF2_StringRef>> parameters;
};

}  // namespace luge::formats
