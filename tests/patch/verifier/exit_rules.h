// Which instructions need an exit probe, and what the probe before each may say.
#pragma once

#include "channel/probe.h"
#include "patch/verifier/subject.h"

namespace luge::verifier {

bool needs_exit_probe(const Subject& subject, const Step& step);

// `payload` is the probe's `push`.
void check_exit_probe(const Subject& subject, const Step& step, channel::Probe probe, const Decoded& payload);

}  // namespace luge::verifier
