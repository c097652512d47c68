// The placeholders of output paths.
#include "support/placeholders.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>

#include "support/error.h"

namespace luge {
namespace {

class Placeholders : public ::testing::Test {
protected:
    void SetUp() override {
        for (const char* name : {"SLURM_JOB_ID", "SLURM_PROCID", "SLURM_NTASKS", "OMPI_COMM_WORLD_RANK",
                                 "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE",
                                 "MPI_RANK", "MPI_SIZE", "PMI_RANK", "PMI_SIZE", "ROCP_TIME_FORMAT"})
            unsetenv(name);
    }

    static std::string expand(const std::string& path) {
        return expand_placeholders(path, {12, 7, {"./bin/app", "../in/a.txt", "-v"}, "node3"});
    }
};

TEST_F(Placeholders, DescribeTheProcess) {
    EXPECT_EQ(expand("%hostname%/%pid%-%ppid%.%h.%p"), "node3/12-7.node3.12");
    EXPECT_EQ(expand("%pgid% %psid%"), fmt::format("{} {}", getpgid(0), getsid(0)));
    EXPECT_EQ(expand_placeholders("%hostname%", {}), host_name());
    EXPECT_THAT(expand("%launch_time%"), ::testing::MatchesRegex("[0-9]{4}-[0-9-]{5}_[0-9]{2}\\.[0-9]{2}"));
    setenv("ROCP_TIME_FORMAT", "day%u", 1);
    EXPECT_THAT(expand("%launch_time%"), ::testing::MatchesRegex("day[1-7]"));
}

TEST_F(Placeholders, DescribeTheJob) {
    const std::string path = "%job% %j %rank% %r %size% %s %nid%";
    EXPECT_EQ(expand(path), "0 0 0 0 1 1 12");
    setenv("MPI_SIZE", "8", 1);
    EXPECT_EQ(expand(path), "0 0 0 0 8 8 0");
    setenv("SLURM_JOB_ID", "99", 1);
    setenv("MPI_RANK", "3", 1);
    EXPECT_EQ(expand(path), "99 99 3 3 8 8 3");
    setenv("SLURM_PROCID", "5", 1);
    EXPECT_EQ(expand("%rank%"), "5");
    setenv("OMPI_COMM_WORLD_RANK", "2", 1);
    setenv("OMPI_COMM_WORLD_SIZE", "4", 1);
    EXPECT_EQ(expand("%rank% of %size%"), "2 of 4");
}

TEST_F(Placeholders, CleanTheArguments) {
    EXPECT_EQ(expand("%tag% %argv% %args% %argt%"), "app bin_app_in_a.txt_-v in_a.txt_-v appin_a.txt_-v");
    EXPECT_EQ(expand("%arg0%+%arg1%+%arg3%-/_x"), "bin_app+in_a.txt+x");
}

TEST_F(Placeholders, ReadTheEnvironmentUntilNothingChanges) {
    setenv("LUGE_TEST_A1", " /a b/%pid%", 1);
    EXPECT_EQ(
        expand(
            "%env{LUGE_TEST_A1}%,%ENV{LUGE_TEST_A1}%,$env{LUGE_TEST_A1},$ENV{LUGE_TEST_A1},%q{LUGE_TEST_A1}"),
        "a_b_12,a_b_12,a_b_12,a_b_12,a_b_12");
    EXPECT_EQ(expand("x%env{LUGE_TEST_UNSET}%"), "x");
    EXPECT_THROW(expand("%env{LUGE_TEST_UNSET}%"), UsageError);
    setenv("LUGE_TEST_A1", "x%env{LUGE_TEST_A1}%", 1);
    EXPECT_THROW(expand("%env{LUGE_TEST_A1}%"), UsageError);
}

TEST_F(Placeholders, UnknownOnesStay) {
    for (const char* path : {"%unknown%", "100%", "%env{X", "$HOME", "%arg%", "%psize%"})
        EXPECT_EQ(expand(path), path);
}

}  // namespace
}  // namespace luge
