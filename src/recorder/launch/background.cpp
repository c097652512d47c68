#include "recorder/launch/background.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "support/error.h"

namespace luge::recorder {

int continue_in_background(Recorder& recorder) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe: {}", errno_text());
    const File from_child(ends[0]);
    File to_parent(ends[1]);
    recorder.prepare_for_fork();
    const int child = fork();
    if (child < 0) throw Error("cannot start a process: {}", errno_text());
    if (child == 0) {
        setsid();
        dup2(STDIN_FILENO, STDERR_FILENO);  // Launch has made that /dev/null
        recorder.take_over_after_fork();
        return 0;
    }
    // If the parent ended before the child had taken over, programs would take the recorder for dead.
    to_parent = File();
    char nothing = 0;
    std::ignore = TEMP_FAILURE_RETRY(read(from_child.descriptor(), &nothing, sizeof nothing));
    return child;
}

}  // namespace luge::recorder
