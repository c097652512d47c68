// MPI's messages and collective operations as OTF2 has them. Peers are ranks in MPI_COMM_WORLD, so every
// communicator is defined over that group.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "formats/otf2/archive.h"
#include "trace/communication.h"

namespace luge::formats {

class Otf2Messages {
public:
    explicit Otf2Messages(const Otf2Archive& archive) : archive_(archive) {}

    void add_location(OTF2_LocationRef location, const trace::Process& process);
    // Returns false for a point that is neither a send nor a receive.
    bool write(OTF2_EvtWriter* writer, trace::Nanos time, const trace::Communication& point);
    // Just inside any call.
    void begin(OTF2_LocationRef location, OTF2_EvtWriter* writer, trace::Nanos time, const trace::Name& name,
               std::string_view arguments);
    void end(OTF2_LocationRef location, OTF2_EvtWriter* writer, trace::Nanos time, const trace::Name& name);

    std::vector<int> ranks_without_location() const;
    // After the locations.
    void define(const std::function<OTF2_StringRef(const std::string&)>& string) const;

private:
    struct Collective {
        trace::NameId name;
        OTF2_CollectiveOp operation;
        trace::Communication arguments;
    };

    OTF2_CommRef communicator(uint64_t id);
    bool take_rank(int rank);

    const Otf2Archive& archive_;
    std::map<int, OTF2_LocationRef> locations_;  // the first of each rank
    int ranks_ = 0;
    std::map<uint64_t, OTF2_CommRef> communicators_;
    std::map<OTF2_LocationRef, Collective> open_;
};

}  // namespace luge::formats
