// Lets a recording go on after `luge record` has returned, in a process that its caller does not wait for.
#pragma once

#include "recorder/session/recorder.h"

namespace luge::recorder {

// Forks. The child carries on with the recorder, without the caller's terminal and streams, and gets 0. The
// parent gets the child's id, and must end without touching or destroying the recorder. Throws an Error if
// there can be no child, and the recorder is then still the caller's.
int continue_in_background(Recorder& recorder);

}  // namespace luge::recorder
