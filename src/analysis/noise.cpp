#include "analysis/noise.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

namespace luge::analysis {
namespace {

double squared_deviations(std::span<const double> values) {
    const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
    double sum = 0;
    for (double value : values) sum += (value - mean) * (value - mean);
    return sum;
}

// The probability that |t| stays below sqrt(degrees) * tan(angle). That is the integral of
// cos^(degrees - 1) up to the angle, over the same up to a right angle; each follows from the power two less.
double probability_within(unsigned degrees, double angle) {
    const bool is_odd = degrees % 2 == 1;
    double part = is_odd ? angle : std::sin(angle);
    double whole = is_odd ? std::numbers::pi / 2 : 1;
    for (unsigned power = is_odd ? 2 : 3; power < degrees; power += 2) {
        part = (std::pow(std::cos(angle), power - 1) * std::sin(angle) + (power - 1) * part) / power;
        whole = (power - 1) * whole / power;
    }
    return part / whole;
}

}  // namespace

double median(std::span<const double> values) {
    std::vector<double> sorted(values.begin(), values.end());
    std::ranges::sort(sorted);
    return std::midpoint(sorted[(sorted.size() - 1) / 2], sorted[sorted.size() / 2]);
}

double critical_t(unsigned degrees_of_freedom, double probability) {
    double low = 0;
    double high = std::numbers::pi / 2;
    while (high - low > 1e-12) {
        const double middle = std::midpoint(low, high);
        (probability_within(degrees_of_freedom, middle) < 1 - probability ? low : high) = middle;
    }
    return std::sqrt(degrees_of_freedom) * std::tan(low);
}

double critical_z(double probability) {
    double low = 0;
    double high = 40;
    while (high - low > 1e-6) {
        const double middle = std::midpoint(low, high);
        (std::erfc(middle / std::numbers::sqrt2) > probability ? low : high) = middle;
    }
    return low;
}

std::optional<double> RunValues::noise(double probability) const {
    const unsigned degrees = old_values.size() + new_values.size() - 2;
    if (degrees == 0) return std::nullopt;
    const double variance = (squared_deviations(old_values) + squared_deviations(new_values)) / degrees;
    const double weights =
        1 / static_cast<double>(old_values.size()) + 1 / static_cast<double>(new_values.size());
    return variance > 0 ? critical_t(degrees, probability) * std::sqrt(variance * weights) : 0;
}

double RunValues::inner_spread() const {
    std::span<const double> lower = old_values;
    std::span<const double> higher = new_values;
    if (median(lower) > median(higher)) std::swap(lower, higher);
    return (std::ranges::max(lower) - median(lower)) + (median(higher) - std::ranges::min(higher));
}

double RunValues::deviation_of_change() const {
    return std::sqrt(median(old_values) / static_cast<double>(old_values.size()) +
                     median(new_values) / static_cast<double>(new_values.size()));
}

}  // namespace luge::analysis
