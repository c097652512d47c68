// The tables describe version 1, so they do not change when an adapter gains or renames an event.
#include "trace/inferred_meaning.h"

#include <algorithm>
#include <map>
#include <string_view>

namespace luge::trace {
namespace {

template <typename Value>
Value look_up(const std::map<std::string_view, Value>& table, std::string_view text) {
    const auto found = table.find(text);
    return found != table.end() ? found->second : Value::kNone;
}

Meaning job_meaning(const Name& name) {
    static const std::map<std::string_view, Meaning> kCalls = {
        {"MPI_Init", Meaning::kJobStart},         {"MPI_Init_thread", Meaning::kJobStart},
        {"MPI_Finalize", Meaning::kJobEnd},       {"MPI_Abort", Meaning::kJobAbort},
        {"MPI_Barrier", Meaning::kJobBarrier},    {"MPI_Allreduce", Meaning::kJobExchange},
        {"MPI_Allgather", Meaning::kJobExchange}, {"MPI_Alltoall", Meaning::kJobExchange}};
    if (name.role == Role::kCall) return look_up(kCalls, name.text);
    if (name.role == Role::kFlow) return Meaning::kMessage;
    return name.text == "awaited" ? Meaning::kAwaited : Meaning::kNone;
}

Collective collective_of(std::string_view text) {
    static const std::map<std::string_view, Collective> kCollectives = {
        {"MPI_Barrier", Collective::kBarrier},
        {"MPI_Bcast", Collective::kBroadcast},
        {"MPI_Gather", Collective::kGather},
        {"MPI_Gatherv", Collective::kGatherV},
        {"MPI_Scatter", Collective::kScatter},
        {"MPI_Scatterv", Collective::kScatterV},
        {"MPI_Allgather", Collective::kAllGather},
        {"MPI_Allgatherv", Collective::kAllGatherV},
        {"MPI_Alltoall", Collective::kAllToAll},
        {"MPI_Alltoallv", Collective::kAllToAllV},
        {"MPI_Alltoallw", Collective::kAllToAllW},
        {"MPI_Allreduce", Collective::kAllReduce},
        {"MPI_Reduce", Collective::kReduce},
        {"MPI_Reduce_scatter", Collective::kReduceScatter},
        {"MPI_Reduce_scatter_block", Collective::kReduceScatterBlock},
        {"MPI_Scan", Collective::kScan},
        {"MPI_Exscan", Collective::kExclusiveScan}};
    if (text.ends_with("_c")) text.remove_suffix(2);  // the form with large counts
    return look_up(kCollectives, text);
}

// The text is a construct, followed by " at FILE:LINE" or " in FUNCTION".
Meaning team_meaning(std::string_view text) {
    static const std::map<std::string_view, Meaning> kConstructs = {
        {"omp parallel", Meaning::kRegion},
        {"omp teams", Meaning::kRegion},
        {"omp share", Meaning::kShare},
        {"omp task", Meaning::kTask},
        {"omp barrier", Meaning::kTeamBarrier},
        {"omp implicit barrier", Meaning::kTeamBarrier},
        {"omp taskwait", Meaning::kTaskWait},
        {"omp taskgroup wait", Meaning::kTaskWait},
        {"omp critical wait", Meaning::kLockWait},
        {"omp lock wait", Meaning::kLockWait},
        {"omp ordered wait", Meaning::kLockWait}};
    return look_up(kConstructs, text.substr(0, std::min(text.find(" in "), text.find(" at "))));
}

}  // namespace

void infer_meaning(Name& name) {
    if (name.kind == Kind::kMpi) {
        name.meaning = job_meaning(name);
        name.collective = collective_of(name.text);
    } else if (name.kind == Kind::kOpenmp && name.role == Role::kCall) {
        name.meaning = team_meaning(name.text);
    } else if (name.kind == Kind::kSample && name.text == "(unattributed)") {
        name.meaning = Meaning::kUnattributed;
    }
}

}  // namespace luge::trace
