// Tells a change from the noise between runs.
#pragma once

#include <optional>
#include <span>

namespace luge::analysis {

// Needs a value.
double median(std::span<const double> values);

// The value that Student's t exceeds, in either direction, with that probability.
double critical_t(unsigned degrees_of_freedom, double probability);

// The difference between the two sides that noise alone exceeds with that probability. Nothing if each has
// only one value.
std::optional<double> noise_between(std::span<const double> first, std::span<const double> second,
                                    double probability);

// How far the sides reach towards each other from their medians.
double inner_spread(std::span<const double> first, std::span<const double> second);

}  // namespace luge::analysis
