#include "formats/otf2/messages.h"

#include <fmt/core.h>

#include <numeric>

namespace luge::formats {
namespace {

constexpr int kMostRanks = 1 << 20;  // each costs two files

std::optional<OTF2_CollectiveOp> blocking_operation(trace::Collective collective) {
    using trace::Collective;
    static const std::map<trace::Collective, OTF2_CollectiveOp> kOperations = {
        {Collective::kBarrier, OTF2_COLLECTIVE_OP_BARRIER},
        {Collective::kBroadcast, OTF2_COLLECTIVE_OP_BCAST},
        {Collective::kGather, OTF2_COLLECTIVE_OP_GATHER},
        {Collective::kGatherV, OTF2_COLLECTIVE_OP_GATHERV},
        {Collective::kScatter, OTF2_COLLECTIVE_OP_SCATTER},
        {Collective::kScatterV, OTF2_COLLECTIVE_OP_SCATTERV},
        {Collective::kAllGather, OTF2_COLLECTIVE_OP_ALLGATHER},
        {Collective::kAllGatherV, OTF2_COLLECTIVE_OP_ALLGATHERV},
        {Collective::kAllToAll, OTF2_COLLECTIVE_OP_ALLTOALL},
        {Collective::kAllToAllV, OTF2_COLLECTIVE_OP_ALLTOALLV},
        {Collective::kAllToAllW, OTF2_COLLECTIVE_OP_ALLTOALLW},
        {Collective::kAllReduce, OTF2_COLLECTIVE_OP_ALLREDUCE},
        {Collective::kReduce, OTF2_COLLECTIVE_OP_REDUCE},
        {Collective::kReduceScatter, OTF2_COLLECTIVE_OP_REDUCE_SCATTER},
        {Collective::kReduceScatterBlock, OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK},
        {Collective::kScan, OTF2_COLLECTIVE_OP_SCAN},
        {Collective::kExclusiveScan, OTF2_COLLECTIVE_OP_EXSCAN}};
    const auto found = kOperations.find(collective);
    return found != kOperations.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

void Otf2Messages::add_location(OTF2_LocationRef location, const trace::Process& process) {
    if (process.rank && take_rank(*process.rank)) locations_.try_emplace(*process.rank, location);
}

bool Otf2Messages::take_rank(int rank) {
    if (rank < 0 || rank >= kMostRanks) return false;
    ranks_ = std::max(ranks_, rank + 1);
    return true;
}

OTF2_CommRef Otf2Messages::communicator(uint64_t id) {
    return communicators_.try_emplace(id, communicators_.size()).first->second;
}

bool Otf2Messages::write(OTF2_EvtWriter* writer, trace::Nanos time, const trace::Communication& point) {
    using Step = trace::Communication::Step;
    if ((point.step != Step::kSent && point.step != Step::kReceived) || !point.peer ||
        !take_rank(*point.peer))
        return false;
    archive_.check((point.step == Step::kSent ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv)(
        writer, nullptr, time, *point.peer, communicator(point.communicator), point.tag, point.bytes));
    return true;
}

// Readers wait for all members of a communicator's group, so only the world's operations are written as such.
void Otf2Messages::begin(OTF2_LocationRef location, OTF2_EvtWriter* writer, trace::Nanos time,
                         const trace::Name& name, std::string_view arguments) {
    if (name.collective == trace::Collective::kNone) return;
    const std::optional<OTF2_CollectiveOp> operation = blocking_operation(name.collective);
    if (!operation) return;
    const trace::Communication known(arguments);
    if (known.collective && known.communicator == 0 && take_rank(known.root.value_or(0)) &&
        open_.try_emplace(location, Collective{name.id, *operation, known}).second)
        archive_.check(OTF2_EvtWriter_MpiCollectiveBegin(writer, nullptr, time));
}

void Otf2Messages::end(OTF2_LocationRef location, OTF2_EvtWriter* writer, trace::Nanos time,
                       const trace::Name& name) {
    const auto found = name.collective != trace::Collective::kNone ? open_.find(location) : open_.end();
    if (found == open_.end() || found->second.name != name.id) return;
    const trace::Communication& known = found->second.arguments;
    archive_.check(OTF2_EvtWriter_MpiCollectiveEnd(
        writer, nullptr, time, found->second.operation, communicator(0),
        known.root ? static_cast<uint32_t>(*known.root) : uint32_t{OTF2_COLLECTIVE_ROOT_NONE}, known.bytes,
        known.bytes));
    open_.erase(found);
}

std::vector<int> Otf2Messages::ranks_without_location() const {
    std::vector<int> absent;
    for (int rank = 0; rank < ranks_ && !communicators_.empty(); rank++)
        if (!locations_.contains(rank)) absent.push_back(rank);
    return absent;
}

void Otf2Messages::define(const std::function<OTF2_StringRef(const std::string&)>& string) const {
    if (communicators_.empty()) return;
    enum : OTF2_GroupRef { kLocations, kWorld };
    std::vector<uint64_t> members;
    members.reserve(locations_.size());
    for (const auto& [rank, location] : locations_) members.push_back(location);
    auto define_group = [&](OTF2_GroupRef id, OTF2_GroupType type) {
        archive_.check(OTF2_GlobalDefWriter_WriteGroup(archive_.definitions(), id, string(""), type,
                                                       OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE,
                                                       members.size(), members.data()));
    };
    define_group(kLocations, OTF2_GROUP_TYPE_COMM_LOCATIONS);
    std::iota(members.begin(), members.end(), 0);
    define_group(kWorld, OTF2_GROUP_TYPE_COMM_GROUP);
    std::vector<uint64_t> ids(communicators_.size());
    for (const auto& [id, reference] : communicators_) ids[reference] = id;
    for (OTF2_CommRef reference = 0; reference < ids.size(); reference++) {
        const uint64_t id = ids[reference];
        archive_.check(OTF2_GlobalDefWriter_WriteComm(
            archive_.definitions(), reference,
            string(id == 0 ? "MPI_COMM_WORLD" : fmt::format("communicator {}", id)), kWorld,
            OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
    }
}

}  // namespace luge::formats
