// A name's meaning is what its writer stored. Only in version 1 does it follow from the text.
#include <gtest/gtest.h>

#include "trace/block.h"
#include "trace/file_index.h"
#include "trace/scratch_trace.h"

namespace luge::testing {
namespace {

using namespace trace;

Name read_back(const Name& name, uint32_t version) {
    const ScratchFolder folder;
    const std::filesystem::path path = folder.path() / "a.luge";
    FileWriter file(path, Recording());
    file.write(name);
    file.finish(0);
    const FileHeader header{.version = version, .inverted_version = ~version};
    write_bytes(path, read_bytes(path).replace(0, sizeof header, bytes_of(&header)));
    return index_file(path).names.at(name.id);
}

TEST(Meanings, AreStoredWhateverTheText) {
    const Name name =
        read_back({.text = "sync", .meaning = Meaning::kJobBarrier, .collective = Collective::kBarrier},
                  kFormatVersion);
    EXPECT_EQ(name.meaning, Meaning::kJobBarrier);
    EXPECT_EQ(name.collective, Collective::kBarrier);
    EXPECT_EQ(read_back({.kind = Kind::kMpi, .text = "MPI_Barrier"}, kFormatVersion).meaning, Meaning::kNone);
}

TEST(Meanings, OfVersion1FollowFromKindAndText) {
    EXPECT_EQ(read_back({.kind = Kind::kMpi, .text = "MPI_Init"}, 1).meaning, Meaning::kJobStart);
    EXPECT_EQ(read_back({.kind = Kind::kMpi, .text = "MPI_Bcast_c"}, 1).collective, Collective::kBroadcast);
    EXPECT_EQ(read_back({.kind = Kind::kOpenmp, .text = "omp task at a.c:7"}, 1).meaning, Meaning::kTask);
    EXPECT_EQ(read_back({.kind = Kind::kOpenmp, .text = "omp taskloop in main"}, 1).meaning, Meaning::kNone);
    EXPECT_EQ(read_back({.kind = Kind::kPhase, .text = "omp barrier"}, 1).meaning, Meaning::kNone);
}

}  // namespace
}  // namespace luge::testing
