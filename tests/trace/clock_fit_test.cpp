#include "trace/clock_fit.h"

#include <gtest/gtest.h>

#include <random>

#include "trace/causal_order.h"

namespace luge::trace {
namespace {

struct Hosts {
    std::vector<double> offsets;
    std::vector<double> drifts;
    std::vector<std::pair<ClockFit::Moment, ClockFit::Moment>> messages;
    ClockFit fit;

    ClockFit::Moment at(uint32_t host, double time) const {
        return {host, static_cast<Nanos>(time * (1 + drifts[host]) + offsets[host])};
    }
    void send(uint32_t from, uint32_t to, double time, double delay) {
        messages.emplace_back(at(from, time), at(to, time + delay));
        fit.add(messages.back().first, messages.back().second);
    }
    ClockFit::Result solve() {
        ClockFit::Result result = fit.solve(offsets.size());
        const auto& lines = result.corrections;
        for (auto [sent, received] : messages)
            EXPECT_LE(lines[sent.clock](sent.time) - lines[received.clock](received.time),
                      result.worst_error);
        return result;
    }
};

Hosts random_hosts(uint32_t count, std::mt19937& random) {
    Hosts hosts{{0}, {0}};
    while (hosts.offsets.size() < count) {
        hosts.offsets.push_back(std::uniform_real_distribution(-5e9, 5e9)(random));
        hosts.drifts.push_back(std::uniform_real_distribution(-1e-4, 1e-4)(random));
    }
    return hosts;
}

TEST(ClockFit, FindsOffsetsAndDrifts) {
    std::mt19937 random(1);
    Hosts hosts = random_hosts(12, random);
    for (int message = 0; message < 20'000; message++)
        hosts.send(random() % 12, random() % 12, message * 5e6,
                   1000 + std::exponential_distribution(1e-4)(random));
    const ClockFit::Result result = hosts.solve();
    EXPECT_EQ(result.worst_error, 0);
    for (uint32_t host = 0; host < 12; host++) {
        for (double time : {0.0, 1e11})
            EXPECT_NEAR(result.corrections[host](hosts.at(host, time).time), time, 3000);
    }
}

TEST(ClockFit, OrdersARingThatSendsOneWay) {
    for (unsigned seed = 0; seed < 12; seed++) {
        std::mt19937 random(seed);
        const uint32_t count = 3 + seed * seed;
        Hosts hosts = random_hosts(count, random);
        for (uint32_t message = 0; message < 200 * count; message++)
            hosts.send(message % count, (message + 1) % count, message * 1e7, 1000 + random() % 1000);
        EXPECT_EQ(hosts.solve().worst_error, 0) << count;
    }
}

// The ring's bounds are tight, but each on one side. Those of the barriers are on both, but wider than the
// drift.
TEST(ClockFit, OrdersARingWhoseRanksAlsoWaitForASlowOne) {
    for (unsigned seed = 0; seed < 10; seed++) {
        std::mt19937 random(seed);
        const uint32_t count = 8 + 6 * seed;
        Hosts hosts = random_hosts(count, random);
        CausalOrder order(hosts.fit);
        for (uint64_t step = 0; step < 500; step++) {
            const double start = static_cast<double>(step) * 1e6;
            for (uint32_t host = 0; host < count; host++) {
                hosts.send(host, (host + 1) % count, start + random() % 50'000, 1000 + random() % 1000);
                const double arrival = start + (host == 5 ? 950'000 : 300'000) + random() % 20'000;
                const double departure = start + 980'000 + random() % 10'000;
                order.add({step,
                           static_cast<int>(count),
                           {host, hosts.at(host, arrival).time, hosts.at(host, departure).time}});
            }
        }
        EXPECT_EQ(order.pending(), 0);
        EXPECT_EQ(hosts.solve().worst_error, 0) << count;
    }
}

TEST(ClockFit, LeavesAloneWhatNeedsNoChange) {
    Hosts hosts{{0, 0, 0}, {0, 0, 0}};
    hosts.send(0, 1, 1e6, 5000);
    hosts.send(1, 0, 9e9, 9e8);
    for (const ClockCorrection& line : hosts.solve().corrections) EXPECT_EQ(line(1e10), 1e10);
}

TEST(ClockFit, SaysHowFarAnUnsteadyClockStaysOff) {
    Hosts hosts{{0, 0}, {0, 0}};
    for (int second = 0; second < 9; second++) {
        hosts.offsets[1] = second == 4 ? 50'000 : 0;
        hosts.send(0, 1, second * 1e9, 1000);
        hosts.send(1, 0, second * 1e9, 1000);
    }
    EXPECT_NEAR(hosts.solve().worst_error, 24'000, 100);
}

}  // namespace
}  // namespace luge::trace
