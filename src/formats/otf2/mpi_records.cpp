#include "formats/otf2/mpi_records.h"

#include <algorithm>
#include <charconv>

#include "formats/otf2/roles.h"

namespace luge::formats {
namespace {

using trace::Meaning;

// The first id of a sequence. It leaves room to count in, below 2^53.
uint64_t first_id(std::initializer_list<uint64_t> words) {
    const std::string_view bytes(reinterpret_cast<const char*>(words.begin()),
                                 words.size() * sizeof(uint64_t));
    return std::hash<std::string_view>()(bytes) >> 12;
}

}  // namespace

Otf2MpiRecords::Otf2MpiRecords(Otf2Definitions& all, int rank) : all_(all), rank_(rank) {
    using Own = Otf2MpiRecords;
    OTF2_EvtReaderCallbacks* set = callbacks_.get();
    OTF2_EvtReaderCallbacks_SetEnterCallback(set, callback<&Own::enter>);
    OTF2_EvtReaderCallbacks_SetMpiSendCallback(set, callback<&Own::send>);
    OTF2_EvtReaderCallbacks_SetMpiIsendCallback(set, callback<&Own::start_send>);
    OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(set, callback<&Own::complete_send>);
    OTF2_EvtReaderCallbacks_SetMpiRecvCallback(set, callback<&Own::receive>);
    OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(set, callback<&Own::post_receive>);
    OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(set, callback<&Own::complete_receive>);
    OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(set, callback<&Own::cancel>);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(set, callback<&Own::collective>);
    OTF2_EvtReaderCallbacks_SetRmaCollectiveEndCallback(set, callback<&Own::window_collective>);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(set, callback<&Own::post_collective>);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(set,
                                                                     callback<&Own::complete_collective>);
}

// ---- Gathering ----

void Otf2MpiRecords::listen(OTF2_Reader* reader, OTF2_EvtReader* source, OTF2_LocationRef location) {
    location_ = location;
    entered_.reset();
    left_[location] = {records_.size(), records_.size()};
    OTF2_Reader_RegisterEvtCallbacks(reader, source, callbacks_.get(), this);
}

// Luge's own export has the ids as attributes.
Otf2MpiRecords::Record& Otf2MpiRecords::add(Head head, Sort sort) {
    Record& record = records_.emplace_back(Record{head.position, head.time, sort});
    left_[location_].second = records_.size();
    for (const trace::Argument& argument : all_.arguments_of(head.attributes)) {
        const auto* natural = std::get_if<uint64_t>(&argument.value);
        const auto* integer = std::get_if<int64_t>(&argument.value);
        if (natural != nullptr && (argument.key == trace::kFlowIdKey || argument.key == "collective"))
            record.id = *natural;
        if (integer != nullptr && argument.key == "ranks") record.ranks = static_cast<int>(*integer);
    }
    return record;
}

// Both are about the latest record. In a trace, 0 is no request's number.
void Otf2MpiRecords::open_request(uint64_t request) {
    records_.back().request = request + 1;
    open_requests_[request] = records_.size() - 1;
}

Otf2MpiRecords::Record* Otf2MpiRecords::close_request(uint64_t request) {
    const auto open = open_requests_.extract(request);
    if (!open) return nullptr;
    records_.back().request = request + 1;
    records_.back().start = open.mapped();
    return &records_[open.mapped()];
}

void Otf2MpiRecords::enter(Head head, OTF2_RegionRef region) {
    if (all_.is_mpi(region)) entered_ = {head.time, head.position, nullptr};
}

void Otf2MpiRecords::send(Head head, uint32_t peer, OTF2_CommRef communicator, uint32_t tag, uint64_t bytes) {
    Record& record = add(head, Sort::kSend);
    record.peer = peer;
    record.communicator = communicator;
    record.tag = tag;
    record.bytes = bytes;
}

void Otf2MpiRecords::start_send(Head head, uint32_t peer, OTF2_CommRef communicator, uint32_t tag,
                                uint64_t bytes, uint64_t request) {
    send(head, peer, communicator, tag, bytes);
    open_request(request);
}

void Otf2MpiRecords::complete_send(Head head, uint64_t request) {
    add(head, Sort::kComplete);
    if (Record* start = close_request(request); start != nullptr && start->time == head.time) {
        start->request = 0;
        records_.back().sort = Sort::kNothing;
    }
}

void Otf2MpiRecords::receive(Head head, uint32_t peer, OTF2_CommRef communicator, uint32_t tag,
                             uint64_t bytes) {
    send(head, peer, communicator, tag, bytes);
    records_.back().sort = Sort::kReceive;
}

void Otf2MpiRecords::post_receive(Head head, uint64_t request) {
    add(head, Sort::kPost);
    open_request(request);
}

// Messages go to receives in the order of their posting.
void Otf2MpiRecords::complete_receive(Head head, uint32_t peer, OTF2_CommRef communicator, uint32_t tag,
                                      uint64_t bytes, uint64_t request) {
    receive(head, peer, communicator, tag, bytes);
    if (const Record* start = close_request(request)) records_.back().time = start->time;
}

void Otf2MpiRecords::cancel(Head head, uint64_t request) {
    add(head, Sort::kCancel);
    if (Record* start = close_request(request); start != nullptr && start->sort == Sort::kSend)
        start->sort = Sort::kNothing;
}

void Otf2MpiRecords::collective(Head head, OTF2_CollectiveOp operation, OTF2_CommRef communicator,
                                uint32_t root, uint64_t sent, uint64_t received) {
    // Records are taken in the order of their positions.
    const auto [first, end] = left_[location_];
    const bool has_call = entered_ && (first == end || records_.back().position < entered_->position);
    send(has_call ? *entered_ : head, root, communicator, 0, std::max(sent, received));
    records_.back().sort = Sort::kCollective;
    records_.back().operation = luge_operation(operation);
}

void Otf2MpiRecords::window_collective(Head head, OTF2_CollectiveOp, OTF2_RmaSyncLevel, OTF2_RmaWinRef window,
                                       uint32_t, uint64_t, uint64_t) {
    if (!all_.windows.contains(window)) return;
    collective(head, OTF2_COLLECTIVE_OP_BARRIER, all_.windows[window], OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
    records_.back().is_window = true;
    records_.back().tag = window;
}

void Otf2MpiRecords::post_collective(Head head, uint64_t request) {
    add(head, Sort::kPostCollective);
    open_request(request);
}

void Otf2MpiRecords::complete_collective(Head head, OTF2_CollectiveOp operation, OTF2_CommRef communicator,
                                         uint32_t root, uint64_t sent, uint64_t received, uint64_t request) {
    add(head, Sort::kComplete);
    Record* start = close_request(request);
    if (start == nullptr) return;
    start->operation = luge_operation(operation);
    start->communicator = communicator;
    start->peer = root;
    start->bytes = std::max(sent, received);
}

// ---- Ids ----

const Otf2MpiRecords::Sides& Otf2MpiRecords::sides_of(OTF2_CommRef communicator) {
    auto [known, is_new] = sides_.try_emplace(communicator);
    Sides& sides = known->second;
    if (!is_new || !all_.communicators.contains(communicator)) return sides;
    const Otf2Definitions::Communicator& defined = all_.communicators[communicator];
    sides = {&all_.rank_groups[defined.groups[0]], &all_.rank_groups[defined.groups[1]],
             uint64_t{communicator} + 1};
    if (std::ranges::count(sides.own->members, static_cast<uint64_t>(rank_)) == 0)
        std::swap(sides.own, sides.remote);
    const std::string name = all_.text(defined.name);
    constexpr std::string_view kOwnName = "communicator ";
    if (name == "MPI_COMM_WORLD") sides.number = 0;
    if (name.starts_with(kOwnName))
        std::from_chars(name.data() + kOwnName.size(), name.data() + name.size(), sides.number);
    return sides;
}

std::optional<int> Otf2MpiRecords::world_rank(const Record& record) {
    const Otf2Definitions::Group* group = sides_of(record.communicator).remote;
    if (group == nullptr) return std::nullopt;
    if (record.peer == OTF2_COLLECTIVE_ROOT_SELF || (group->is_self && record.peer == 0)) return rank_;
    if (group->has_global_members && record.peer < all_.rank_locations.size())
        return static_cast<int>(record.peer);
    if (record.peer < group->members.size()) return static_cast<int>(group->members[record.peer]);
    return std::nullopt;
}

void Otf2MpiRecords::number() {
    std::vector<Record*> in_order;
    in_order.reserve(records_.size());
    for (Record& record : records_) in_order.push_back(&record);
    // Receives that were posted at one moment have the order of those records.
    std::ranges::stable_sort(in_order, {}, [&](const Record* record) {
        return std::pair(record->time, record->start.value_or(record - records_.data()));
    });
    std::unordered_map<uint64_t, uint64_t> counts[2];
    for (Record* record : in_order) {
        const Sides& sides = sides_of(record->communicator);
        if (record->id || sides.own == nullptr) continue;
        const uint64_t own = rank_;
        if (record->sort == Sort::kCollective || record->sort == Sort::kPostCollective) {
            const uint64_t first = first_id(
                {record->communicator, record->is_window, record->tag, sides.own->is_self ? own : 0});
            record->id = first + counts[0][first]++;
        } else if (const std::optional<int> peer = world_rank(*record)) {
            const bool is_send = record->sort == Sort::kSend;
            const uint64_t other = *peer;
            const uint64_t first = first_id(
                {record->communicator, is_send ? own : other, is_send ? other : own, record->tag, 1});
            if (is_send || record->sort == Sort::kReceive)
                record->id = first + counts[is_send ? 0 : 1][first]++;
        }
    }
}

// ---- Events ----

void Otf2MpiRecords::describe_collective(const Record& record, std::vector<trace::Argument>& arguments) {
    const Sides& sides = sides_of(record.communicator);
    if (const std::optional<int> root = world_rank(record)) arguments.push_back({"root", int64_t{*root}});
    arguments.push_back({std::string(trace::kBytesKey), record.bytes});
    if (sides.number != 0) arguments.push_back({"communicator", sides.number});
    arguments.push_back({"collective", record.id.value_or(0)});
    const int64_t remote = sides.own != sides.remote ? std::ssize(sides.remote->members) : 0;
    const int64_t own = sides.own == nullptr ? 0 : sides.own->is_self ? 1 : std::ssize(sides.own->members);
    arguments.push_back({"ranks", record.ranks > 0 ? int64_t{record.ranks} : own + remote});
    if (remote > 0) arguments.push_back({"remote_ranks", remote});
}

Otf2MpiRecords::Event Otf2MpiRecords::event_of(const Record& record) {
    Event event;
    std::vector<trace::Argument>& arguments = event.arguments;
    const Record* start = record.start ? &records_[*record.start] : nullptr;
    const std::optional<int> peer = world_rank(record);
    if ((record.sort == Sort::kSend || record.sort == Sort::kReceive) && record.id && peer) {
        event.meaning = Meaning::kMessage;
        arguments = {{std::string(trace::kFlowIdKey), *record.id},
                     {std::string(trace::kFlowStepKey), record.sort == Sort::kSend ? "start" : "end"},
                     {std::string(trace::kPeerKey), int64_t{*peer}},
                     {"tag", int64_t{record.tag}},
                     {std::string(trace::kBytesKey), record.bytes}};
        if (const uint64_t number = sides_of(record.communicator).number; number != 0)
            arguments.push_back({"communicator", number});
    } else if (record.sort == Sort::kPost) {
        event.meaning = Meaning::kPosted;
    } else if (record.sort == Sort::kCollective && record.id) {
        describe_collective(record, arguments);
    } else if (record.sort == Sort::kPostCollective && record.id) {
        event.meaning = Meaning::kPosted;
        arguments.push_back({"operation", static_cast<uint64_t>(record.operation)});
        describe_collective(record, arguments);
    } else if (record.sort == Sort::kComplete && start != nullptr && start->id) {
        event.meaning = Meaning::kAwaited;
        arguments.push_back(
            {start->sort == Sort::kSend ? std::string(trace::kFlowIdKey) : "collective", *start->id});
    } else if (record.sort == Sort::kCancel && start != nullptr) {
        event.meaning = Meaning::kAwaited;
        arguments.push_back({"cancelled", uint64_t{1}});
    }
    if (event.meaning != Meaning::kNone && record.request) arguments.push_back({"request", *record.request});
    return event;
}

std::optional<Otf2MpiRecords::Event> Otf2MpiRecords::take(OTF2_LocationRef location, uint64_t position) {
    auto& [next, end] = left_[location];
    while (next < end && records_[next].position < position) next++;
    if (next == end || records_[next].position != position) return std::nullopt;
    return event_of(records_[next++]);
}

}  // namespace luge::formats
