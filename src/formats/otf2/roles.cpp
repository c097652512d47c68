#include "formats/otf2/roles.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "support/name_pattern.h"

namespace luge::formats {
namespace {

using trace::Collective;
using trace::Meaning;

constexpr std::string_view kMeaningLead = "; meaning ";

struct Operation {
    Collective own;
    std::optional<OTF2_CollectiveOp> theirs;
    OTF2_RegionRole role;
};

constexpr Operation kOperations[] = {
    {Collective::kBarrier, OTF2_COLLECTIVE_OP_BARRIER, OTF2_REGION_ROLE_BARRIER},
    {Collective::kBroadcast, OTF2_COLLECTIVE_OP_BCAST, OTF2_REGION_ROLE_COLL_ONE2ALL},
    {Collective::kGather, OTF2_COLLECTIVE_OP_GATHER, OTF2_REGION_ROLE_COLL_ALL2ONE},
    {Collective::kGatherV, OTF2_COLLECTIVE_OP_GATHERV, OTF2_REGION_ROLE_COLL_ALL2ONE},
    {Collective::kScatter, OTF2_COLLECTIVE_OP_SCATTER, OTF2_REGION_ROLE_COLL_ONE2ALL},
    {Collective::kScatterV, OTF2_COLLECTIVE_OP_SCATTERV, OTF2_REGION_ROLE_COLL_ONE2ALL},
    {Collective::kAllGather, OTF2_COLLECTIVE_OP_ALLGATHER, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {Collective::kAllGatherV, OTF2_COLLECTIVE_OP_ALLGATHERV, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {Collective::kAllToAll, OTF2_COLLECTIVE_OP_ALLTOALL, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {Collective::kAllToAllV, OTF2_COLLECTIVE_OP_ALLTOALLV, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {Collective::kAllToAllW, OTF2_COLLECTIVE_OP_ALLTOALLW, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {Collective::kAllReduce, OTF2_COLLECTIVE_OP_ALLREDUCE, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {Collective::kReduce, OTF2_COLLECTIVE_OP_REDUCE, OTF2_REGION_ROLE_COLL_ALL2ONE},
    {Collective::kReduceScatter, OTF2_COLLECTIVE_OP_REDUCE_SCATTER, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {Collective::kReduceScatterBlock, OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {Collective::kScan, OTF2_COLLECTIVE_OP_SCAN, OTF2_REGION_ROLE_COLL_OTHER},
    {Collective::kExclusiveScan, OTF2_COLLECTIVE_OP_EXSCAN, OTF2_REGION_ROLE_COLL_OTHER},
    {Collective::kCreateHandle, OTF2_COLLECTIVE_OP_CREATE_HANDLE, OTF2_REGION_ROLE_COLL_OTHER},
    {Collective::kDestroyHandle, OTF2_COLLECTIVE_OP_DESTROY_HANDLE, OTF2_REGION_ROLE_COLL_OTHER},
    {Collective::kNeighbours, std::nullopt, OTF2_REGION_ROLE_COLL_OTHER},
    {Collective::kWindow, std::nullopt, OTF2_REGION_ROLE_RMA},
    {Collective::kFile, std::nullopt, OTF2_REGION_ROLE_FILE_IO},
};

constexpr std::pair<Meaning, OTF2_RegionRole> kRoles[] = {
    {Meaning::kFileAccess, OTF2_REGION_ROLE_FILE_IO},
    {Meaning::kRemoteAccess, OTF2_REGION_ROLE_RMA},
    {Meaning::kRemoteUnlock, OTF2_REGION_ROLE_RMA},
    {Meaning::kRegion, OTF2_REGION_ROLE_PARALLEL},
    {Meaning::kShare, OTF2_REGION_ROLE_PARALLEL},
    {Meaning::kTask, OTF2_REGION_ROLE_TASK},
    {Meaning::kTeamBarrier, OTF2_REGION_ROLE_BARRIER},
    {Meaning::kImplicitBarrier, OTF2_REGION_ROLE_IMPLICIT_BARRIER},
    {Meaning::kTaskWait, OTF2_REGION_ROLE_TASK_WAIT},
    {Meaning::kLockWait, OTF2_REGION_ROLE_CRITICAL},
    {Meaning::kTurnWait, OTF2_REGION_ROLE_ORDERED},
    {Meaning::kLoop, OTF2_REGION_ROLE_LOOP},
    {Meaning::kSections, OTF2_REGION_ROLE_SECTIONS},
    {Meaning::kSingle, OTF2_REGION_ROLE_SINGLE_SBLOCK},
    {Meaning::kMasked, OTF2_REGION_ROLE_MASTER},
};

const Operation* find_operation(Collective collective) {
    const Operation* found = std::ranges::find(kOperations, collective, &Operation::own);
    return found != std::end(kOperations) ? found : nullptr;
}

}  // namespace

OTF2_RegionRole region_role(const trace::Name& name, bool has_peer) {
    if (name.role != trace::Role::kCall) return OTF2_REGION_ROLE_ARTIFICIAL;
    if (name.is_phase()) return OTF2_REGION_ROLE_CODE;
    if (const Operation* operation = find_operation(name.collective)) return operation->role;
    for (const auto& [meaning, role] : kRoles)
        if (meaning == name.meaning) return role;
    return has_peer ? OTF2_REGION_ROLE_POINT2POINT : OTF2_REGION_ROLE_FUNCTION;
}

std::optional<OTF2_CollectiveOp> otf2_operation(Collective collective) {
    const Operation* operation = find_operation(collective);
    return operation != nullptr ? operation->theirs : std::nullopt;
}

Collective luge_operation(OTF2_CollectiveOp operation) {
    const Operation* found = std::ranges::find(kOperations, std::optional(operation), &Operation::theirs);
    return found != std::end(kOperations) ? found->own : Collective::kNone;
}

std::string meaning_suffix(const trace::Name& name) {
    if (name.meaning == Meaning::kNone && name.collective == Collective::kNone) return "";
    return fmt::format("{}{} {}", kMeaningLead, static_cast<int>(name.meaning),
                       static_cast<int>(name.collective));
}

void take_meaning_suffix(std::string& description, trace::Name& name) {
    const size_t lead = description.rfind(kMeaningLead);
    if (lead == std::string::npos) return;
    const char* const end = description.data() + description.size();
    uint8_t meaning = 0;
    uint8_t collective = 0;
    const auto [gap, error] = std::from_chars(description.data() + lead + kMeaningLead.size(), end, meaning);
    if (error != std::errc() || gap == end || std::from_chars(gap + 1, end, collective).ptr != end) return;
    name.meaning = Meaning{meaning};
    name.collective = Collective{collective};
    description.resize(lead);
}

Meaning meaning_of_mpi_function(const std::string& text) {
    // Only those that matter: the time in any other is unclassified unless its records explain it.
    static const std::vector<std::pair<Meaning, std::vector<std::string>>> kFunctions = {
        {Meaning::kJobStart, {"MPI_Session_init"}},
        {Meaning::kJobEnd, {"MPI_Session_finalize"}},
        {Meaning::kJobPoll, {"MPI_Test", "MPI_Test[as]*", "MPI_I*probe", "MPI_Request_get_status*"}},
        {Meaning::kJobPost,
         {"MPI_I[abegrs]*", "MPI_Imrecv", "MPI_Ineighbor*", "MPI_Start*", "MPI_Bsend", "MPI_Request_free"}},
        {Meaning::kJobLocal,
         {"MPI_Wt*", "MPI_Comm_rank", "MPI_Comm_size", "MPI_Type_*", "MPI_Group_*", "MPI_Get_[cpev]*",
          "MPI_Pack*", "MPI_Unpack*"}}};
    for (const auto& [meaning, globs] : kFunctions)
        if (name_matches_any(globs, text)) return meaning;
    return Meaning::kNone;
}

}  // namespace luge::formats
