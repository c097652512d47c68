// Damaged files must not crash a parser or the planner. The targets abort if they see a broken promise.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "binary/workshop.h"
#include "patch/fuzz/targets.h"
#include "patch/planner.h"
#include "support/error.h"

namespace luge::fuzz {
namespace {

namespace fs = std::filesystem;

TEST(DamagedInput, GetsAnErrorOrAPlan) {
    testing::Workshop shop;
    shop.run(fmt::format("g++ -O2 -shared -fPIC -Wl,-z,noseparate-code {}/samples/mixed.cpp -o sample",
                         LUGE_PATCH_TESTS));
    const std::vector<uint8_t> sound = testing::read_bytes(shop / "sample");
    std::mt19937 random(1);
    int refused = 0;
    int planned = 0;
    for (int round = 0; round < 1500; round++) {
        std::vector<uint8_t> bytes = sound;
        for (int count = 1 << round % 8; count > 0; count--) bytes[random() % bytes.size()] = random();
        if (round % 10 == 0) bytes.resize(random() % bytes.size());
        for (const Target& target : kTargets) target.run(bytes);
        try {
            planned += patch::make_plan(binary::ElfFile("damaged", bytes), {}).functions.empty() ? 0 : 1;
        } catch (const Error&) {
            refused++;
        }
    }
    EXPECT_GT(refused, 50);
    EXPECT_GT(planned, 500);
}

TEST(DamagedInput, WhatFuzzingFoundStaysFixed) {
    int inputs = 0;
    for (const Target& target : kTargets) {
        fs::path folder = fs::path(LUGE_PATCH_TESTS) / "fuzz/findings" / target.name;
        if (!fs::exists(folder)) continue;
        for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
            target.run(testing::read_bytes(entry.path()));
            inputs++;
        }
    }
    if (inputs == 0) GTEST_SKIP() << "fuzzing has found no failing input";
}

}  // namespace
}  // namespace luge::fuzz
