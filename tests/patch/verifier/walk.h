// Follows every path through a patched function beside the same path through the original. Apart from probes
// and the jumps into and out of stubs, the two must run the same instructions.
#pragma once

#include "patch/verifier/subject.h"

namespace luge::verifier {

enum class Stage : uint8_t {
    kTimed,     // every entry and exit has its probe
    kAttached,  // the same, and a thread that was anywhere in the original can go on
    kDemoting,  // the entry counts or chooses, and every exit of a chosen call has its probe
    kDemoted,   // the same, and no other call comes to a probe
    kUntraced,  // only hooks and stack switches have probes
};

// Throws a Fault.
void walk(const Subject& subject, Stage stage);

}  // namespace luge::verifier
