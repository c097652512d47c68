// MPI's communicators and OpenMP's teams, which OTF2 defines alike: as groups of locations.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "formats/otf2/archive.h"
#include "trace/trace.h"

namespace luge::formats {

class Otf2Communicators {
public:
    using DefineString = std::function<OTF2_StringRef(const std::string&)>;

    // One run of a parallel region.
    struct Team {
        OTF2_CommRef communicator;
        uint32_t threads;
    };

    // Reads the trace, since a record needs the members before all of them have shown up.
    Otf2Communicators(const trace::Trace& trace, const Otf2Archive& archive);

    void add_location(OTF2_LocationRef location, const trace::Process& process);
    void add_thread(trace::TrackId track, OTF2_LocationRef location) {
        threads_.try_emplace(track, location);
    }

    // Each takes a communicator's number in the trace, and ranks in the whole job.
    OTF2_CommRef use(uint64_t id, int rank);
    // What a record calls that rank. Nothing if it is no member.
    std::optional<uint32_t> rank_in(uint64_t id, int rank);
    // What a record of the rank `own` calls the root of an operation.
    uint32_t root_in(uint64_t id, int own, std::optional<int> root);

    std::optional<Team> team(trace::ProcessId process, uint64_t region);

    std::vector<int> ranks_without_location() const;
    // After the locations.
    void define(const DefineString& string);

private:
    struct Place {
        bool is_inter;
        int leader;  // tells the two groups of such a communicator apart
        int rank;
    };
    struct Communicator {
        std::map<int, Place> members;  // by their ranks in the job
        int size = 0;
        std::optional<uint64_t> parent;
        std::set<int> users;  // they stand in for the members if the trace lacks some
        std::optional<OTF2_CommRef> reference;

        bool is_whole() const { return size > 0 && std::ssize(members) == size; }
    };
    using Threads = std::vector<trace::TrackId>;
    struct Defined {
        uint64_t id = 0;
        const Threads* team = nullptr;  // if it is one
    };

    void read_members(const trace::Trace& trace);
    bool take_rank(int rank);
    OTF2_CommRef reference_of(uint64_t id);
    OTF2_GroupRef define_group(OTF2_GroupType type, OTF2_Paradigm paradigm,
                               const std::vector<uint64_t>& members,
                               OTF2_GroupFlag flags = OTF2_GROUP_FLAG_NONE);
    std::vector<OTF2_GroupRef> define_groups_of(uint64_t id);

    const Otf2Archive& archive_;
    std::map<int, OTF2_LocationRef> locations_;  // the first of each rank
    int ranks_ = 0;
    std::map<uint64_t, Communicator> communicators_;
    std::map<trace::TrackId, OTF2_LocationRef> threads_;
    using Teams = std::map<Threads, std::optional<OTF2_CommRef>>;
    Teams teams_;
    std::map<std::pair<trace::ProcessId, uint64_t>, Teams::iterator> runs_;
    std::vector<Defined> defined_;  // by reference
    OTF2_StringRef no_name_ = 0;
    OTF2_GroupRef next_group_ = 0;
};

}  // namespace luge::formats
