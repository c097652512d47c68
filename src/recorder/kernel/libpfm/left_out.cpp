// Stands in for libpfm.cpp in a build without libpfm4's headers.
#include "recorder/kernel/libpfm/libpfm.h"
#include "support/features.h"

namespace luge::recorder {

EventEncoding encode_event(const std::string& /*name*/) { throw_left_out("events"); }

}  // namespace luge::recorder
