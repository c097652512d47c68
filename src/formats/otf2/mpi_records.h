// Turns the MPI records of one process in an OTF2 archive into Luge's events.
//
// OTF2 links no send to its receive, and tells of some operations only at their end. So all records of a
// process are gathered first. They then get their ids as in a recording: by counting, in the order of their
// starts.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "formats/handle.h"
#include "formats/otf2/definitions.h"
#include "trace/arguments.h"
#include "trace/model.h"

namespace luge::formats {

class Otf2MpiRecords {
public:
    // An instant; or, without a meaning, the arguments of a call's Enter.
    struct Event {
        trace::Meaning meaning = trace::Meaning::kNone;
        std::vector<trace::Argument> arguments;
    };

    Otf2MpiRecords(Otf2Definitions& all, int rank);

    // Has the reader's events of that location gathered.
    void listen(OTF2_Reader* reader, OTF2_EvtReader* source, OTF2_LocationRef location);
    // After all locations have been read.
    void number();
    // The event at this position, if there is one. Ask for a location's positions in order.
    std::optional<Event> take(OTF2_LocationRef location, uint64_t position);

    // Has a reader call `Callback::call`, a template, for each sort of record that becomes an instant.
    template <typename Callback>
    static void set_for_instants(OTF2_EvtReaderCallbacks* set) {
        OTF2_EvtReaderCallbacks_SetMpiSendCallback(set, Callback::call);
        OTF2_EvtReaderCallbacks_SetMpiIsendCallback(set, Callback::call);
        OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(set, Callback::call);
        OTF2_EvtReaderCallbacks_SetMpiRecvCallback(set, Callback::call);
        OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(set, Callback::call);
        OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(set, Callback::call);
        OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(set, Callback::call);
        OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(set, Callback::call);
        OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(set, Callback::call);
    }

private:
    enum class Sort : uint8_t {
        kNothing,
        kSend,
        kReceive,
        kPost,
        kCollective,
        kPostCollective,
        kComplete,
        kCancel
    };
    struct Record {
        uint64_t position = 0;  // among the events of its location
        uint64_t time = 0;      // of the operation's start
        Sort sort = Sort::kNothing;
        trace::Collective operation = trace::Collective::kNone;
        bool is_window = false;
        OTF2_CommRef communicator = OTF2_UNDEFINED_COMM;
        uint32_t peer = OTF2_UNDEFINED_UINT32;  // or the root, as the record has it
        uint32_t tag = 0;
        int ranks = 0;  // 0 unless an attribute says it
        uint64_t bytes = 0;
        std::optional<uint64_t> request;
        std::optional<uint64_t> id;
        std::optional<size_t> start;  // the record of the request that this one ends
    };
    // What each record comes with.
    struct Head {
        uint64_t time;
        uint64_t position;
        const OTF2_AttributeList* attributes;
    };
    // The two groups of a communicator as this rank sees them. They are the same but for an
    // intercommunicator.
    struct Sides {
        const Otf2Definitions::Group* own = nullptr;
        const Otf2Definitions::Group* remote = nullptr;
        uint64_t number = 0;  // in the trace
    };

    template <auto Method, typename... Fields>
    static OTF2_CallbackCode callback(OTF2_LocationRef, OTF2_TimeStamp time, uint64_t position, void* self,
                                      OTF2_AttributeList* attributes, Fields... fields) {
        (static_cast<Otf2MpiRecords*>(self)->*Method)({time, position, attributes}, fields...);
        return OTF2_CALLBACK_SUCCESS;
    }

    Record& add(Head head, Sort sort);
    void open_request(uint64_t request);
    Record* close_request(uint64_t request);
    void enter(Head head, OTF2_RegionRef region);
    void send(Head head, uint32_t peer, OTF2_CommRef communicator, uint32_t tag, uint64_t bytes);
    void start_send(Head head, uint32_t peer, OTF2_CommRef communicator, uint32_t tag, uint64_t bytes,
                    uint64_t request);
    void complete_send(Head head, uint64_t request);
    void receive(Head head, uint32_t peer, OTF2_CommRef communicator, uint32_t tag, uint64_t bytes);
    void post_receive(Head head, uint64_t request);
    void complete_receive(Head head, uint32_t peer, OTF2_CommRef communicator, uint32_t tag, uint64_t bytes,
                          uint64_t request);
    void cancel(Head head, uint64_t request);
    void collective(Head head, OTF2_CollectiveOp operation, OTF2_CommRef communicator, uint32_t root,
                    uint64_t sent, uint64_t received);
    void window_collective(Head head, OTF2_CollectiveOp, OTF2_RmaSyncLevel, OTF2_RmaWinRef window, uint32_t,
                           uint64_t, uint64_t);
    void post_collective(Head head, uint64_t request);
    void complete_collective(Head head, OTF2_CollectiveOp operation, OTF2_CommRef communicator, uint32_t root,
                             uint64_t sent, uint64_t received, uint64_t request);

    const Sides& sides_of(OTF2_CommRef communicator);
    std::optional<int> world_rank(const Record& record);
    Event event_of(const Record& record);
    void describe_collective(const Record& record, std::vector<trace::Argument>& arguments);

    Otf2Definitions& all_;
    const int rank_;
    Handle<OTF2_EvtReaderCallbacks, OTF2_EvtReaderCallbacks_Delete> callbacks_{OTF2_EvtReaderCallbacks_New()};
    std::vector<Record> records_;  // of one location after the other
    std::map<OTF2_LocationRef, std::pair<size_t, size_t>>
        left_;                       // each location's part of them, as yet untaken
    OTF2_LocationRef location_ = 0;  // that is being gathered
    std::optional<Head> entered_;    // its latest MPI call
    std::unordered_map<uint64_t, size_t> open_requests_;
    std::unordered_map<OTF2_CommRef, Sides> sides_;
};

}  // namespace luge::formats
