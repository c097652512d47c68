// What Luge's meanings are in OTF2's terms, and back.
#pragma once

#include <otf2/otf2.h>

#include <optional>
#include <string>

#include "trace/model.h"

namespace luge::formats {

// `has_peer` says that it is an MPI call about one other rank.
OTF2_RegionRole region_role(const trace::Name& name, bool has_peer);

// Nothing if OTF2 has no record for it.
std::optional<OTF2_CollectiveOp> otf2_operation(trace::Collective collective);
trace::Collective luge_operation(OTF2_CollectiveOp operation);

// OTF2's roles are too coarse to give a meaning back, so Luge's own regions end their description with this.
std::string meaning_suffix(const trace::Name& name);
// Moves such a suffix from the description to the name.
void take_meaning_suffix(std::string& description, trace::Name& name);
// For an MPI region of another writer, which has only its text.
trace::Meaning meaning_of_mpi_function(const std::string& text);

}  // namespace luge::formats
