// Solves a large, sparse system of linear inequalities.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace luge::trace {

// Holds if the constant and its terms add up to 0 or more. A term that is not needed has the factor 0.
struct Inequality {
    struct Term {
        uint32_t unknown = 0;
        double factor = 0;
    };

    double constant = 0;
    std::array<Term, 4> terms{};
};

// Starts from zeros, moves no further than it must, and aims at a sum of `margin` where one falls short. If
// there is no solution, or the work gets too long, it returns what has the least sum of squared shortfalls so
// far.
std::vector<double> solve_inequalities(std::span<const Inequality> all, size_t unknowns, double margin);

}  // namespace luge::trace
