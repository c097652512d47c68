// OTF2's records for MPI's messages, requests and collective operations, and for OpenMP's teams.
#pragma once

#include <functional>
#include <map>

#include "analysis/call_stream.h"
#include "formats/otf2/communicators.h"
#include "trace/arguments.h"
#include "trace/communication.h"

namespace luge::formats {

class Otf2Messages {
public:
    // Where and when a record goes.
    struct Point {
        OTF2_LocationRef location;
        OTF2_EvtWriter* writer;
        const trace::Process& process;
        trace::Nanos time;
    };
    using MakeAttributes = std::function<OTF2_AttributeList*(std::span<const trace::Argument>)>;

    Otf2Messages(const Otf2Archive& archive, Otf2Communicators& communicators, MakeAttributes attributes)
        : archive_(archive), communicators_(communicators), attributes_(std::move(attributes)) {}

    // Returns false for an instant that OTF2 has no record for.
    bool write(const Point& point, const trace::Name& name, std::string_view arguments);
    // The records just outside and just inside the Enter of any call, and those around its Leave.
    void before_begin(const Point& point, const trace::Name& name, const analysis::Call& call);
    void after_begin(const Point& point, const trace::Name& name, const analysis::Call& call);
    void before_end(const Point& point, const trace::Name& name);
    void after_end(const Point& point, const trace::Name& name);

private:
    using Communication = trace::Communication;

    bool write_message(const Point& point, int rank, const Communication& message);
    bool write_post(const Point& point, int rank, const Communication& posted);
    bool write_completion(const Point& point, int rank, const Communication& awaited);
    void write_collective_end(const Point& point, int rank, const Communication& operation);

    const Otf2Archive& archive_;
    Otf2Communicators& communicators_;
    MakeAttributes attributes_;
    std::map<std::pair<trace::ProcessId, uint64_t>, Communication> requests_;  // those that are open
    uint64_t next_spare_request_ = uint64_t{1} << 62;
    std::map<OTF2_LocationRef, std::pair<trace::NameId, Communication>> collectives_;  // blocking and open
    // For each open region and share of a location, its team if that is known.
    std::map<OTF2_LocationRef, std::vector<std::optional<Otf2Communicators::Team>>> teams_;
};

}  // namespace luge::formats
