// Writes the trace of a large job: write_ranks_trace FOLDER RANKS STEPS.
//
// In each step every rank computes, passes a message round a ring and joins a reduction. Rank 1000 computes
// longer. Each 64 ranks have a host, with a wall clock that is off and a clock that drifts.
#include <fmt/core.h>

#include <filesystem>

#include "trace/arguments.h"
#include "trace/track_writer.h"

using namespace luge::trace;

namespace {

constexpr int kSlowRank = 1000;
constexpr Nanos kStep = 1'000'000;
enum : NameId { kMain, kCompute, kExchange, kReduce, kMessage };

std::string note_of(std::initializer_list<Argument> arguments) {
    std::string note;
    for (const Argument& argument : arguments) append_argument(note, argument);
    return note;
}

void write_rank(const std::filesystem::path& folder, int rank, int ranks, int steps) {
    const int64_t host = rank / 64;
    FileWriter file(
        folder / fmt::format("rank-{:06}.luge", rank),
        {.host = fmt::format("node{}", host), .realtime_start = (100 + host % 5) * 1'000'000'000});
    file.write(Name{.id = kMain, .text = "main"});
    file.write(Name{.id = kCompute, .text = "compute"});
    file.write(Name{.id = kExchange, .kind = Kind::kMpi, .text = "MPI_Sendrecv", .group = "mpi"});
    file.write(Name{.id = kReduce,
                    .kind = Kind::kMpi,
                    .text = "MPI_Allreduce",
                    .group = "mpi",
                    .meaning = Meaning::kJobExchange,
                    .collective = Collective::kAllReduce});
    file.write(Name{.id = kMessage,
                    .kind = Kind::kMpi,
                    .text = "message",
                    .role = Role::kFlow,
                    .group = "mpi",
                    .meaning = Meaning::kMessage});
    file.write(Process{.pid = 100 + rank % 64, .command = {"ring"}, .rank = rank, .ranks = ranks});
    file.write(Track{.tid = 100 + rank % 64});

    auto own = [&](Nanos time) { return time + time * (host % 7) / 20'000; };
    TrackWriter track(file, 0, 1);
    track.enter(kMain, 0);
    const int previous = (rank + ranks - 1) % ranks;
    for (int step = 0; step < steps; step++) {
        auto point = [&](const char* which, int sender, int peer, Nanos time) {
            track.instant(kMessage,
                          note_of({{"id", static_cast<uint64_t>(sender) << 32 | step},
                                   {"step", which},
                                   {"peer", int64_t{peer}},
                                   {"tag", int64_t{0}},
                                   {"bytes", uint64_t{800}}}),
                          own(time));
        };
        auto computed = [&](int which) { return step * kStep + (which == kSlowRank ? 900'000 : 300'000); };
        const Nanos received = std::max(computed(rank), computed(previous)) + 2'000;
        track.enter(kCompute, own(step * kStep));
        track.exit(own(computed(rank)));
        track.enter(kExchange, own(computed(rank)));
        point("start", rank, (rank + 1) % ranks, computed(rank));
        point("end", previous, previous, received);
        track.exit(own(received));
        const Nanos arrival = received + (rank == kSlowRank ? 80'000 : 0);
        track.enter_with(
            kReduce,
            note_of({{"bytes", uint64_t{8}}, {"collective", uint64_t(step) + 1}, {"ranks", int64_t{ranks}}}),
            own(arrival));
        track.exit(own((step + 1) * kStep));
    }
    track.exit(own(steps * kStep));
    track.flush();
    file.finish(own(steps * kStep));
}

}  // namespace

int main(int count, char** words) {
    if (count != 4) return 2;
    std::filesystem::create_directories(words[1]);
    const int ranks = std::stoi(words[2]);
    for (int rank = 0; rank < ranks; rank++) write_rank(words[1], rank, ranks, std::stoi(words[3]));
}
