// Tells a change from the noise between runs.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace luge::analysis {

// Needs at least one value.
double median(std::span<const double> values);

// The value that Student's t exceeds, in either direction, with that probability.
double critical_t(unsigned degrees_of_freedom, double probability);

// The value that a standard normal variable exceeds, in either direction, with that probability.
double critical_z(double probability);

// A median of each side's runs.
struct OldAndNew {
    double old_value = 0;
    double new_value = 0;

    double change() const { return new_value - old_value; }
    double smaller() const { return old_value < new_value ? old_value : new_value; }
    double larger() const { return old_value < new_value ? new_value : old_value; }
};

// One value for each run. Each side needs one.
struct RunValues {
    std::vector<double> old_values;
    std::vector<double> new_values;

    OldAndNew medians() const { return {median(old_values), median(new_values)}; }
    // The difference between the two sides that noise alone exceeds with that probability. Nothing if each
    // has only one value.
    std::optional<double> noise(double probability) const;
    // How far the sides reach towards each other from their medians.
    double inner_spread() const;
    // If the values are the variances of a figure in each run, the deviation of its change.
    double deviation_of_change() const;
};

}  // namespace luge::analysis
