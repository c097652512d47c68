// Newton's method on the sum of squared shortfalls. Each step is the least-squares solution of the
// inequalities that fall short, found by conjugate gradients.
#include "trace/inequalities.h"

#include <algorithm>
#include <numeric>

namespace luge::trace {
namespace {

using Vector = std::vector<double>;

constexpr int kMostSteps = 1000;
constexpr int64_t kMostWork = 2'000'000'000;  // inequalities looked at; some seconds
constexpr int kHalvings = 20;

double terms_at(const Inequality& inequality, const Vector& values) {
    double sum = 0;
    for (const auto [unknown, factor] : inequality.terms) sum += factor * values[unknown];
    return sum;
}

double square(const Vector& vector) {
    return std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0);
}

void add(Vector& to, double factor, const Vector& vector) {
    for (size_t index = 0; index < to.size(); index++) to[index] += factor * vector[index];
}

// The shortest change that best adds `wanted` to the sums of the rows.
Vector least_squares(std::span<const Inequality> rows, Vector wanted, size_t unknowns, int64_t& work) {
    Vector change(unknowns);
    Vector direction(unknowns);
    Vector gradient(unknowns);
    Vector effect(rows.size());
    double first = 0;
    double previous = 0;
    for (size_t round = 0; round < 2 * unknowns && work < kMostWork; round++) {
        work += static_cast<int64_t>(2 * rows.size() + unknowns);
        std::ranges::fill(gradient, 0);
        for (size_t row = 0; row < rows.size(); row++)
            for (const auto [unknown, factor] : rows[row].terms) gradient[unknown] += factor * wanted[row];
        const double size = square(gradient);
        if (round == 0) first = previous = size;
        if (size <= first * 1e-12) break;
        for (size_t index = 0; index < unknowns; index++)
            direction[index] = gradient[index] + size / previous * direction[index];
        previous = size;
        for (size_t row = 0; row < rows.size(); row++) effect[row] = terms_at(rows[row], direction);
        const double length = size / square(effect);
        add(change, length, direction);
        add(wanted, -length, effect);
    }
    return change;
}

// How much of a change is best, since others may come to fall short on the way.
double best_share(const Vector& shortfalls, const Vector& effects) {
    auto still_gains = [&](double share) {
        double slope = 0;
        for (size_t row = 0; row < effects.size(); row++)
            slope += std::max(shortfalls[row] - share * effects[row], 0.0) * effects[row];
        return slope >= 0;
    };
    if (still_gains(1)) return 1;
    double low = 0;
    double high = 1;
    for (int halving = 0; halving < kHalvings; halving++) {
        const double middle = (low + high) / 2;
        (still_gains(middle) ? low : high) = middle;
    }
    return high;
}

}  // namespace

Vector solve_inequalities(std::span<const Inequality> all, size_t unknowns, double margin) {
    Vector values(unknowns);
    Vector shortfalls(all.size());
    Vector effects(all.size());
    int64_t work = 0;
    for (int step = 0; step < kMostSteps && work < kMostWork; step++) {
        work += static_cast<int64_t>(all.size()) * kHalvings;
        std::vector<Inequality> short_rows;
        Vector wanted;
        for (size_t row = 0; row < all.size(); row++) {
            shortfalls[row] = margin - all[row].constant - terms_at(all[row], values);
            if (shortfalls[row] <= 0) continue;
            short_rows.push_back(all[row]);
            wanted.push_back(shortfalls[row]);
        }
        if (std::ranges::none_of(wanted, [&](double shortfall) { return shortfall > margin; })) break;
        const Vector change = least_squares(short_rows, std::move(wanted), unknowns, work);
        if (square(change) < margin * margin * 1e-6) break;
        for (size_t row = 0; row < all.size(); row++) effects[row] = terms_at(all[row], change);
        add(values, best_share(shortfalls, effects), change);
    }
    return values;
}

}  // namespace luge::trace
