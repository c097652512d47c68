#include "formats/otf2/messages.h"

#include "formats/otf2/roles.h"
#include "trace/team_place.h"

namespace luge::formats {
namespace {

using trace::Collective;
using trace::Meaning;
using Step = trace::Communication::Step;

bool sends_from_root(Collective operation) {
    return operation == Collective::kBroadcast || operation == Collective::kScatter ||
           operation == Collective::kScatterV;
}

bool sends_to_root(Collective operation) {
    return operation == Collective::kReduce || operation == Collective::kGather ||
           operation == Collective::kGatherV;
}

}  // namespace

bool Otf2Messages::write(const Point& point, const trace::Name& name, std::string_view arguments) {
    const int rank = point.process.rank.value_or(-1);
    if (name.meaning == Meaning::kMessage) return write_message(point, rank, Communication(arguments));
    if (name.meaning == Meaning::kPosted) return write_post(point, rank, Communication(arguments));
    return name.meaning == Meaning::kAwaited && write_completion(point, rank, Communication(arguments));
}

// Readers match by counting, which goes wrong in a trace that starts late. So the id goes along.
bool Otf2Messages::write_message(const Point& point, int rank, const Communication& message) {
    const bool is_send = message.step == Step::kSent;
    if ((!is_send && message.step != Step::kReceived) || !message.peer) return false;
    const std::optional<uint32_t> peer = communicators_.rank_in(message.communicator, *message.peer);
    if (!peer) return false;
    const OTF2_CommRef communicator = communicators_.use(message.communicator, rank);
    const trace::Argument id{std::string(trace::kFlowIdKey), message.message.value_or(0)};
    OTF2_AttributeList* attributes = message.message ? attributes_({&id, 1}) : nullptr;
    if (!message.request || (!is_send && requests_.erase({point.process.id, *message.request}) == 0)) {
        archive_.check((is_send ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv)(
            point.writer, attributes, point.time, *peer, communicator, message.tag, message.bytes));
        return true;
    }
    const uint64_t request = *message.request != 0 ? *message.request : next_spare_request_++;
    archive_.check((is_send ? OTF2_EvtWriter_MpiIsend : OTF2_EvtWriter_MpiIrecv)(
        point.writer, attributes, point.time, *peer, communicator, message.tag, message.bytes, request));
    if (is_send && *message.request == 0)
        archive_.check(OTF2_EvtWriter_MpiIsendComplete(point.writer, nullptr, point.time, request));
    else if (is_send)
        requests_.insert({{point.process.id, request}, message});
    return true;
}

bool Otf2Messages::write_post(const Point& point, int rank, const Communication& posted) {
    if (!posted.request || (posted.collective && !otf2_operation(posted.operation))) return false;
    requests_.insert({{point.process.id, *posted.request}, posted});
    if (!posted.collective) {
        archive_.check(OTF2_EvtWriter_MpiIrecvRequest(point.writer, nullptr, point.time, *posted.request));
        return true;
    }
    communicators_.use(posted.communicator, rank);
    const trace::Argument known[] = {{"collective", *posted.collective}, {"ranks", int64_t{posted.ranks}}};
    archive_.check(OTF2_EvtWriter_NonBlockingCollectiveRequest(point.writer, attributes_(known), point.time,
                                                               *posted.request));
    return true;
}

bool Otf2Messages::write_completion(const Point& point, int rank, const Communication& awaited) {
    const uint64_t request = awaited.request.value_or(0);
    const auto open = requests_.extract({point.process.id, request});
    if (!open) return false;
    if (open.mapped().collective)
        write_collective_end(point, rank, open.mapped());
    else if (awaited.is_cancelled)
        archive_.check(OTF2_EvtWriter_MpiRequestCancelled(point.writer, nullptr, point.time, request));
    else if (open.mapped().message)
        archive_.check(OTF2_EvtWriter_MpiIsendComplete(point.writer, nullptr, point.time, request));
    else
        return false;
    return true;
}

void Otf2Messages::write_collective_end(const Point& point, int rank, const Communication& operation) {
    const OTF2_CollectiveOp sort = otf2_operation(operation.operation).value_or(OTF2_COLLECTIVE_OP_BARRIER);
    const OTF2_CommRef communicator = communicators_.use(operation.communicator, rank);
    const bool is_from_root = sends_from_root(operation.operation);
    const bool is_to_root = sends_to_root(operation.operation);
    const uint32_t root = is_from_root || is_to_root
                              ? communicators_.root_in(operation.communicator, rank, operation.root)
                              : uint32_t{OTF2_COLLECTIVE_ROOT_NONE};
    const uint64_t sent = is_from_root && operation.root != rank ? 0 : operation.bytes;
    const uint64_t received = is_to_root && operation.root != rank ? 0 : operation.bytes;
    archive_.check(operation.request
                       ? OTF2_EvtWriter_NonBlockingCollectiveComplete(point.writer, nullptr, point.time, sort,
                                                                      communicator, root, sent, received,
                                                                      *operation.request)
                       : OTF2_EvtWriter_MpiCollectiveEnd(point.writer, nullptr, point.time, sort,
                                                         communicator, root, sent, received));
}

void Otf2Messages::before_begin(const Point& point, const trace::Name& name, const analysis::Call& call) {
    if (name.kind == trace::Kind::kMpi && point.process.rank) communicators_.use(0, *point.process.rank);
    if (name.meaning != Meaning::kShare && name.meaning != Meaning::kRegion) return;
    const std::optional<uint64_t> region = trace::TeamPlace(call.arguments).region;
    const auto team = teams_[point.location].emplace_back(
        region ? communicators_.team(point.process.id, *region) : std::nullopt);
    if (!team) return;
    communicators_.add_thread(call.track, point.location);
    if (name.meaning == Meaning::kShare)
        archive_.check(OTF2_EvtWriter_ThreadTeamBegin(point.writer, nullptr, point.time, team->communicator));
}

void Otf2Messages::after_begin(const Point& point, const trace::Name& name, const analysis::Call& call) {
    if (name.meaning == Meaning::kRegion) {
        if (const auto team = teams_[point.location].back())
            archive_.check(OTF2_EvtWriter_ThreadFork(point.writer, nullptr, point.time, OTF2_PARADIGM_OPENMP,
                                                     team->threads));
    }
    if (name.collective == Collective::kNone || name.meaning == Meaning::kJobPost ||
        !otf2_operation(name.collective))
        return;
    Communication operation(call.arguments);
    operation.operation = name.collective;
    if (operation.collective && collectives_.try_emplace(point.location, name.id, operation).second)
        archive_.check(OTF2_EvtWriter_MpiCollectiveBegin(point.writer, nullptr, point.time));
}

void Otf2Messages::before_end(const Point& point, const trace::Name& name) {
    if (name.meaning == Meaning::kRegion && teams_[point.location].back())
        archive_.check(OTF2_EvtWriter_ThreadJoin(point.writer, nullptr, point.time, OTF2_PARADIGM_OPENMP));
    const auto open =
        name.collective != Collective::kNone ? collectives_.find(point.location) : collectives_.end();
    if (open == collectives_.end() || open->second.first != name.id) return;
    write_collective_end(point, point.process.rank.value_or(-1), open->second.second);
    collectives_.erase(open);
}

void Otf2Messages::after_end(const Point& point, const trace::Name& name) {
    if (name.meaning != Meaning::kShare && name.meaning != Meaning::kRegion) return;
    const auto team = teams_[point.location].back();
    teams_[point.location].pop_back();
    if (team && name.meaning == Meaning::kShare)
        archive_.check(OTF2_EvtWriter_ThreadTeamEnd(point.writer, nullptr, point.time, team->communicator));
}

}  // namespace luge::formats
