#include "formats/otf2/messages.h"

#include <fmt/core.h>

#include <numeric>

namespace luge::formats {
namespace {

constexpr int kMostRanks = 1 << 20;  // each costs two files

std::optional<OTF2_CollectiveOp> blocking_operation(std::string_view name) {
    static const std::map<std::string_view, OTF2_CollectiveOp> kOperations = {
        {"MPI_Barrier", OTF2_COLLECTIVE_OP_BARRIER},
        {"MPI_Bcast", OTF2_COLLECTIVE_OP_BCAST},
        {"MPI_Gather", OTF2_COLLECTIVE_OP_GATHER},
        {"MPI_Gatherv", OTF2_COLLECTIVE_OP_GATHERV},
        {"MPI_Scatter", OTF2_COLLECTIVE_OP_SCATTER},
        {"MPI_Scatterv", OTF2_COLLECTIVE_OP_SCATTERV},
        {"MPI_Allgather", OTF2_COLLECTIVE_OP_ALLGATHER},
        {"MPI_Allgatherv", OTF2_COLLECTIVE_OP_ALLGATHERV},
        {"MPI_Alltoall", OTF2_COLLECTIVE_OP_ALLTOALL},
        {"MPI_Alltoallv", OTF2_COLLECTIVE_OP_ALLTOALLV},
        {"MPI_Alltoallw", OTF2_COLLECTIVE_OP_ALLTOALLW},
        {"MPI_Allreduce", OTF2_COLLECTIVE_OP_ALLREDUCE},
        {"MPI_Reduce", OTF2_COLLECTIVE_OP_REDUCE},
        {"MPI_Reduce_scatter", OTF2_COLLECTIVE_OP_REDUCE_SCATTER},
        {"MPI_Reduce_scatter_block", OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK},
        {"MPI_Scan", OTF2_COLLECTIVE_OP_SCAN},
        {"MPI_Exscan", OTF2_COLLECTIVE_OP_EXSCAN}};
    if (name.ends_with("_c")) name.remove_suffix(2);
    const auto found = kOperations.find(name);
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

bool Otf2Messages::write(OTF2_EvtWriter* writer, trace::Nanos time, const trace::MpiArguments& point) {
    using Step = trace::MpiArguments::Step;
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
    if (name.kind != trace::Kind::kMpi) return;
    const std::optional<OTF2_CollectiveOp> operation = blocking_operation(name.text);
    if (!operation) return;
    const trace::MpiArguments known(arguments);
    if (known.collective && known.communicator == 0 && take_rank(known.root.value_or(0)) &&
        open_.try_emplace(location, Collective{name.id, *operation, known}).second)
        archive_.check(OTF2_EvtWriter_MpiCollectiveBegin(writer, nullptr, time));
}

void Otf2Messages::end(OTF2_LocationRef location, OTF2_EvtWriter* writer, trace::Nanos time,
                       const trace::Name& name) {
    const auto found = name.kind == trace::Kind::kMpi ? open_.find(location) : open_.end();
    if (found == open_.end() || found->second.name != name.id) return;
    const trace::MpiArguments& known = found->second.arguments;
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
