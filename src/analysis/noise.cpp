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

std::optional<double> noise_between(std::span<const double> first, std::span<const double> second,
                                    double probability) {
    const unsigned degrees = first.size() + second.size() - 2;
    if (degrees == 0) return std::nullopt;
    const double variance = (squared_deviations(first) + squared_deviations(second)) / degrees;
    const double weights = 1 / static_cast<double>(first.size()) + 1 / static_cast<double>(second.size());
    return variance > 0 ? critical_t(degrees, probability) * std::sqrt(variance * weights) : 0;
}

double inner_spread(std::span<const double> first, std::span<const double> second) {
    if (median(first) > median(second)) std::swap(first, second);
    return (std::ranges::max(first) - median(first)) + (median(second) - std::ranges::min(second));
}

}  // namespace luge::analysis
