#include "recorder/base/journal.h"

#include <gtest/gtest.h>

#include <random>

#include "trace/scratch_trace.h"

namespace luge::recorder {
namespace {

using Topic = Journal::Topic;

TEST(Journal, ReadsAsItsLastCommitAndStaysSmall) {
    testing::ScratchFolder folder;
    const std::filesystem::path path = folder.path() / "journal";
    Journal journal(path);
    Journal::Entries committed;
    std::mt19937 random(1);
    for (int commit = 0; commit < 400; commit++) {
        for (int change = 0; change < 5; change++) {
            const uint32_t id = random() % 8;
            const std::string value(random() % 3 == 0 ? 0 : random() % 2000 + 1, static_cast<char>(commit));
            journal.set(Topic::kThread, id, value);
            committed[{Topic::kThread, id}] = value;
            if (value.empty()) committed.erase({Topic::kThread, id});
        }
        journal.commit();
        if (commit % 20 == 0) {
            ASSERT_EQ(Journal::read(path), committed);
        }
        ASSERT_LT(std::filesystem::file_size(path), 400'000U);
    }
}

TEST(Journal, IgnoresACommitThatWasCutAnywhere) {
    testing::ScratchFolder folder;
    Journal journal(folder.path() / "journal");
    journal.set(Topic::kThread, 1, "old");
    journal.commit();
    const size_t first = std::filesystem::file_size(folder.path() / "journal");
    journal.set(Topic::kThread, 1, "new");
    journal.set(Topic::kProcess, 2, "other");
    journal.commit();
    const std::string whole = testing::read_bytes(folder.path() / "journal");
    for (size_t size = first; size < whole.size(); size++) {
        testing::write_bytes(folder.path() / "cut", whole.substr(0, size));
        EXPECT_EQ(Journal::read(folder.path() / "cut"), (Journal::Entries{{{Topic::kThread, 1}, "old"}}));
    }
}

}  // namespace
}  // namespace luge::recorder
