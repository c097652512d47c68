#include "formats/otf2/communicators.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "analysis/call_stream.h"
#include "trace/communication.h"
#include "trace/team_place.h"

namespace luge::formats {
namespace {

using trace::Meaning;

constexpr int kMostRanks = 1 << 20;  // each costs two files
constexpr uint64_t kWorld = 0;

}  // namespace

Otf2Communicators::Otf2Communicators(const trace::Trace& trace, const Otf2Archive& archive)
    : archive_(archive) {
    read_members(trace);
}

void Otf2Communicators::read_members(const trace::Trace& trace) {
    analysis::Filter filter;
    for (const trace::Name& name : trace.names)
        if (name.meaning == Meaning::kCommunicator || name.meaning == Meaning::kShare)
            filter.only_ids.push_back(name.id);
    if (filter.only_ids.empty()) return;
    const analysis::Selection selection(trace, std::move(filter), analysis::Selection::Ends::kEverywhere);
    analysis::CallStream stream(selection, "Finding communicators and teams");
    std::map<std::pair<trace::ProcessId, uint64_t>, std::map<uint64_t, trace::TrackId>> gathering;
    auto complete = [&](auto run) {
        Threads threads;
        for (const auto& [number, track] : run->second) threads.push_back(track);
        runs_[run->first] = teams_.try_emplace(std::move(threads)).first;
        gathering.erase(run);
    };
    while (const analysis::Call* call = stream.next()) {
        const trace::ProcessInfo& process = trace.processes[trace.tracks[call->track].process];
        if (trace.names[call->name].meaning == Meaning::kShare) {
            const trace::TeamPlace place(call->arguments);
            if (!place.region) continue;
            const auto run = gathering.try_emplace({process.id, *place.region}).first;
            run->second[place.thread] = call->track;
            if (run->second.size() >= place.threads) complete(run);
        } else if (const trace::Communication told(call->arguments);
                   process.rank && told.communicator != kWorld && *process.rank >= 0 &&
                   *process.rank < kMostRanks) {
            Communicator& communicator = communicators_[told.communicator];
            communicator.members[*process.rank] = {told.remote_ranks > 0, told.leader, told.rank};
            communicator.size = told.ranks;
            if (told.parent) communicator.parent = told.parent;
        }
    }
    while (!gathering.empty()) complete(gathering.begin());
}

void Otf2Communicators::add_location(OTF2_LocationRef location, const trace::Process& process) {
    if (!process.rank || !take_rank(*process.rank)) return;
    locations_.try_emplace(*process.rank, location);
    take_rank(std::max(process.ranks.value_or(0), 1) - 1);
}

bool Otf2Communicators::take_rank(int rank) {
    if (rank < 0 || rank >= kMostRanks) return false;
    ranks_ = std::max(ranks_, rank + 1);
    return true;
}

// A parent must be defined before its child.
OTF2_CommRef Otf2Communicators::reference_of(uint64_t id) {
    std::vector<uint64_t> line;
    for (std::optional<uint64_t> next = id; next && !communicators_[*next].reference;
         next = communicators_[*next].parent) {
        communicators_[*next].reference =
            OTF2_UNDEFINED_COMM;  // ends the circle that a damaged trace may have
        line.push_back(*next);
    }
    for (; !line.empty(); line.pop_back()) {
        Communicator& communicator = communicators_[line.back()];
        communicator.reference = defined_.size();
        defined_.push_back({line.back()});
        for (const auto& [rank, place] : communicator.members) take_rank(rank);
    }
    return communicators_[id].reference.value_or(OTF2_UNDEFINED_COMM);
}

OTF2_CommRef Otf2Communicators::use(uint64_t id, int rank) {
    rank_in(id, rank);
    return reference_of(id);
}

std::optional<uint32_t> Otf2Communicators::rank_in(uint64_t id, int rank) {
    if (!take_rank(rank)) return std::nullopt;
    if (id == kWorld) return rank;
    Communicator& communicator = communicators_[id];
    if (!communicator.is_whole()) return *communicator.users.insert(rank).first;
    const auto member = communicator.members.find(rank);
    return member != communicator.members.end() ? std::optional<uint32_t>(member->second.rank) : std::nullopt;
}

uint32_t Otf2Communicators::root_in(uint64_t id, int own, std::optional<int> root) {
    const Communicator& communicator = communicators_[id];
    const auto member = communicator.members.find(own);
    if (communicator.is_whole() && member != communicator.members.end() && member->second.is_inter) {
        if (!root) return OTF2_COLLECTIVE_ROOT_THIS_GROUP;
        if (root == own) return OTF2_COLLECTIVE_ROOT_SELF;
    }
    return (root ? rank_in(id, *root) : std::nullopt).value_or(OTF2_COLLECTIVE_ROOT_NONE);
}

std::optional<Otf2Communicators::Team> Otf2Communicators::team(trace::ProcessId process, uint64_t region) {
    const auto run = runs_.find({process, region});
    if (run == runs_.end()) return std::nullopt;
    auto& [threads, reference] = *run->second;
    if (!reference) {
        reference = defined_.size();
        defined_.push_back({.team = &threads});
    }
    return Team{*reference, static_cast<uint32_t>(threads.size())};
}

std::vector<int> Otf2Communicators::ranks_without_location() const {
    std::vector<int> absent;
    const bool has_mpi = std::ranges::count(defined_, nullptr, &Defined::team) > 0;
    for (int rank = 0; has_mpi && rank < ranks_; rank++)
        if (!locations_.contains(rank)) absent.push_back(rank);
    return absent;
}

OTF2_GroupRef Otf2Communicators::define_group(OTF2_GroupType type, OTF2_Paradigm paradigm,
                                              const std::vector<uint64_t>& members, OTF2_GroupFlag flags) {
    archive_.check(OTF2_GlobalDefWriter_WriteGroup(archive_.definitions(), next_group_, no_name_, type,
                                                   paradigm, flags, members.size(), members.data()));
    return next_group_++;
}

// Two for an intercommunicator.
std::vector<OTF2_GroupRef> Otf2Communicators::define_groups_of(uint64_t id) {
    auto define = [&](const std::vector<uint64_t>& ranks, OTF2_GroupFlag flags = OTF2_GROUP_FLAG_NONE) {
        return define_group(OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, ranks, flags);
    };
    Communicator& communicator = communicators_[id];
    if (id == kWorld) {
        std::vector<uint64_t> all(ranks_);
        std::iota(all.begin(), all.end(), 0);
        return {define(all)};
    }
    if (!communicator.is_whole()) {
        for (const auto& [rank, place] : communicator.members) communicator.users.insert(rank);
        return {
            define({communicator.users.begin(), communicator.users.end()}, OTF2_GROUP_FLAG_GLOBAL_MEMBERS)};
    }
    std::map<int, std::map<int, int>> sides;
    for (const auto& [rank, place] : communicator.members) sides[place.leader][place.rank] = rank;
    std::vector<OTF2_GroupRef> groups;
    for (const auto& [leader, side] : sides) {
        std::vector<uint64_t> ranks;
        for (const auto& [place, rank] : side) ranks.push_back(rank);
        groups.push_back(define(ranks));
    }
    return groups;
}

void Otf2Communicators::define(const DefineString& string) {
    no_name_ = string("");
    // The members of the other groups are indexes into these two.
    std::vector<uint64_t> locations;
    locations.reserve(locations_.size());
    for (const auto& [rank, location] : locations_) locations.push_back(location);
    if (std::ranges::count(defined_, nullptr, &Defined::team) > 0)
        define_group(OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, locations);
    locations.clear();
    std::map<trace::TrackId, uint64_t> thread_indexes;
    for (const auto& [track, location] : threads_) {
        thread_indexes[track] = locations.size();
        locations.push_back(location);
    }
    if (!locations.empty()) define_group(OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_OPENMP, locations);

    OTF2_GlobalDefWriter* writer = archive_.definitions();
    for (OTF2_CommRef reference = 0; reference < defined_.size(); reference++) {
        const auto [id, team] = defined_[reference];
        if (team != nullptr) {
            std::vector<uint64_t> members;
            for (const trace::TrackId track : *team)
                if (thread_indexes.contains(track)) members.push_back(thread_indexes[track]);
            archive_.check(OTF2_GlobalDefWriter_WriteComm(
                writer, reference, string(fmt::format("team {}", reference)),
                define_group(OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_OPENMP, members), OTF2_UNDEFINED_COMM,
                OTF2_COMM_FLAG_NONE));
            continue;
        }
        const OTF2_StringRef name =
            string(id == kWorld ? "MPI_COMM_WORLD" : fmt::format("communicator {}", id));
        const std::vector<OTF2_GroupRef> groups = define_groups_of(id);
        const std::optional<uint64_t> parent_id = communicators_[id].parent;
        const OTF2_CommRef parent = parent_id && reference_of(*parent_id) < reference
                                        ? reference_of(*parent_id)
                                        : OTF2_UNDEFINED_COMM;
        archive_.check(groups.size() == 2 ? OTF2_GlobalDefWriter_WriteInterComm(
                                                writer, reference, name, groups[0], groups[1],
                                                OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE)
                                          : OTF2_GlobalDefWriter_WriteComm(writer, reference, name, groups[0],
                                                                           parent, OTF2_COMM_FLAG_NONE));
    }
}

}  // namespace luge::formats
