// The fuzzer's targets on seeded damage.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "binary/workshop.h"
#include "fuzz/questions.h"
#include "fuzz/targets.h"
#include "patch/planner.h"
#include "support/error.h"

namespace luge::fuzz {
namespace {

namespace fs = std::filesystem;

std::vector<Inquiry> samples() {
    std::vector<Inquiry> all;
    for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(SAMPLES), {}))
        if (fs::is_directory(path)) all.push_back(Inquiry::about(path));
    return all;
}

TEST(DamagedProgram, GetsAnErrorOrAPlan) {
    testing::Workshop shop;
    shop.run("g++ -O2 -shared -fPIC -Wl,-z,noseparate-code " LUGE_TESTS "/patch/samples/mixed.cpp -o sample");
    const std::vector<uint8_t> sound = testing::read_image(shop / "sample");
    std::mt19937 random(1);
    int refused = 0;
    int planned = 0;
    for (int round = 0; round < 1500; round++) {
        std::vector<uint8_t> bytes = sound;
        for (int count = 1 << round % 8; count > 0; count--) bytes[random() % bytes.size()] = random();
        if (round % 10 == 0) bytes.resize(random() % bytes.size());
        for (auto* target : {unwind_table, exception_table, sled_map, elf_file, planner}) target(bytes);
        try {
            planned += patch::make_plan(binary::ElfFile("damaged", bytes), {}).functions.empty() ? 0 : 1;
        } catch (const Error&) {
            refused++;
        }
    }
    EXPECT_GT(refused, 50);
    EXPECT_GT(planned, 500);
}

// A question that is always refused would fuzz nothing.
TEST(Questions, EachHasAnAnswerFromSomeSample) {
    const std::vector<Inquiry> all = samples();
    for (size_t question = 0; question < questions().size(); question++) {
        EXPECT_TRUE(std::ranges::any_of(all, [&](Inquiry inquiry) {
            inquiry.question = question;
            return is_answered(Inquiry::unpack(inquiry.pack()));
        })) << questions()[question];
    }
}

TEST(DamagedTrace, BehindRightChecksumsGetsAnAnswerOrAnError) {
    std::mt19937 random(1);
    const auto change_a_byte = [&](std::string& bytes) {
        if (!bytes.empty()) bytes[random() % bytes.size()] = static_cast<char>(random());
    };
    int answered = 0;
    for (const Inquiry& sound : samples()) {
        for (size_t question = 0; question < questions().size(); question++) {
            Inquiry inquiry = sound;
            inquiry.question = question;
            for (int edits = 0; edits < 3; edits++) inquiry.mutate(random, change_a_byte);
            answered += is_answered(inquiry) ? 1 : 0;
        }
    }
    EXPECT_GT(answered, 100);
}

// Each file in findings/TARGET/ is an input that this target must go on surviving.
TEST(Findings, StayFixed) {
    int inputs = 0;
    for (const fs::path& folder :
         std::set<fs::path>(fs::directory_iterator(LUGE_TESTS "/fuzz/findings"), {})) {
        const Target* target = std::ranges::find(kTargets, folder.filename().native(), &Target::name);
        ASSERT_NE(target, std::end(kTargets)) << folder << " is named after no target";
        for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
            EXPECT_NO_THROW(target->run(testing::read_image(entry.path()))) << entry.path();
            inputs++;
        }
    }
    EXPECT_GT(inputs, 0);
}

}  // namespace
}  // namespace luge::fuzz
