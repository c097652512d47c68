// The cache gives the plan that planning would, whatever has happened to it.
#include "patch/plan_cache.h"

#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "binary/workshop.h"
#include "patch/planner.h"

namespace luge::patch {
namespace {

namespace fs = std::filesystem;

class PlanCache : public ::testing::Test {
protected:
    void SetUp() override { build("int f(int x) { return x + 1; }"); }

    void build(std::string_view source) {
        shop.build("gcc -O2 -shared -fPIC -Wl,--build-id=none", "a.c", source);
        settle();
    }

    // A file that has only just changed is not cached.
    static void settle() { std::this_thread::sleep_for(std::chrono::milliseconds(50)); }

    void expect_fresh_plan(const PlanOptions& options = {}) const {
        binary::ElfFile file(shop / "sample");
        ReadyPlan cached = cached_plan(file, options);
        Plan fresh = make_plan(file, options);
        EXPECT_TRUE(std::ranges::equal(cached.stubs, fresh.stubs));
        EXPECT_EQ(cached.functions.size(), fresh.functions.size());
        EXPECT_EQ(cached.changes.size(), fresh.changes.size());
        EXPECT_EQ(cached.unwind_rows.size(), fresh.unwind_rows.size());
        EXPECT_TRUE(std::ranges::equal(cached.relative_fields, fresh.relative_fields));
        EXPECT_EQ(cached.placed_hooks, fresh.placed_hooks);
    }

    std::vector<fs::path> entries() const { return {fs::directory_iterator(shop / "cache/luge"), {}}; }

    testing::Workshop shop;
    testing::ScopedVariable folder{"XDG_CACHE_HOME", shop / "cache"};
};

TEST_F(PlanCache, StoresAPlanOnceAndPrivately) {
    expect_fresh_plan();
    ASSERT_EQ(entries().size(), 1);
    fs::create_hard_link(entries()[0], shop / "first");
    expect_fresh_plan();
    EXPECT_TRUE(fs::equivalent(entries()[0], shop / "first"));
    EXPECT_EQ(fs::status(shop / "cache/luge").permissions(), fs::perms::owner_all);
}

TEST_F(PlanCache, KeepsOptionsApart) {
    expect_fresh_plan();
    expect_fresh_plan({.trace_functions = false});
    expect_fresh_plan({.hooks = {{"f", 1, true, false}}});
    expect_fresh_plan({.hooks = {{"f", 2, true, false}}});
    EXPECT_EQ(entries().size(), 4);
}

TEST_F(PlanCache, SeesAChangeThatKeepsTheInodeTheSizeAndTheTime) {
    expect_fresh_plan();
    shop.run("mv sample original");
    build("int f(int x) { return x + 2; }");
    shop.run(
        "touch -r original stamp && cat sample >original && touch -r stamp original && mv original sample");
    settle();
    expect_fresh_plan();
    EXPECT_EQ(entries().size(), 2);
}

TEST_F(PlanCache, ReplacesADamagedEntry) {
    expect_fresh_plan();
    fs::path entry = entries().at(0);
    const std::vector<uint8_t> sound = testing::read_image(entry);
    for (size_t size : {size_t{0}, size_t{5}, sound.size() / 2, sound.size()}) {
        std::string damaged(sound.begin(), sound.begin() + static_cast<ptrdiff_t>(size));
        if (size == sound.size()) damaged[size / 2] ^= 1;
        shop.write(entry.string(), damaged);
        expect_fresh_plan();
        EXPECT_EQ(fs::file_size(entry), sound.size());
    }
}

TEST_F(PlanCache, AvoidsAFolderThatOthersCanWrite) {
    shop.run("mkdir -p cache/luge && chmod 777 cache/luge");
    expect_fresh_plan();
    EXPECT_THAT(entries(), ::testing::IsEmpty());
}

TEST_F(PlanCache, DoesWithoutAFolder) {
    shop.write("cache", "a file is in the way");
    expect_fresh_plan();
}

TEST_F(PlanCache, DropsTheOldestPlansWhenFull) {
    shop.run(
        "mkdir -p -m 700 cache/luge && truncate -s 600M cache/luge/old.plan && touch -d 2001-01-01 "
        "cache/luge/old.plan");
    expect_fresh_plan();
    EXPECT_FALSE(fs::exists(shop / "cache/luge/old.plan"));
    EXPECT_EQ(entries().size(), 1);
}

TEST_F(PlanCache, IsTrimmedOnceForManyPlans) {
    expect_fresh_plan();
    shop.run("truncate -s 600M cache/luge/old.plan && touch -d 2001-01-01 cache/luge/old.plan");
    expect_fresh_plan({.hooks = {{"f", 1, true, false}}});
    EXPECT_TRUE(fs::exists(shop / "cache/luge/old.plan"));
    for (uint32_t id = 2; id < 255; id++) expect_fresh_plan({.hooks = {{"f", id, true, false}}});
    EXPECT_FALSE(fs::exists(shop / "cache/luge/old.plan"));
}

TEST_F(PlanCache, SurvivesConcurrentWriters) {
    std::vector<std::future<void>> writers(8);
    for (std::future<void>& writer : writers)
        writer = std::async(std::launch::async, [&] { expect_fresh_plan(); });
    for (std::future<void>& writer : writers) writer.get();
    EXPECT_EQ(entries().size(), 1);
}

}  // namespace
}  // namespace luge::patch
