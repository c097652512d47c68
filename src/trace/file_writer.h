// Appends blocks to one file of a trace. Any thread may call any function.
//
// A write that fails never throws. The writer keeps a reserve of disk space beyond the file's end. Once the
// disk is full it drops events, and spends the reserve on what matters most: a Gap that says what was lost,
// how the processes ended, the newest block of each track, and the closing block.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "support/file.h"
#include "trace/descriptions.h"
#include "trace/disk_room.h"
#include "trace/model.h"

namespace luge::trace {

class FileWriter {
public:
    // Throws an Error if the file cannot be created.
    FileWriter(const std::filesystem::path& path, const Recording& recording);

    // Cuts an existing file to that size, and carries on from there. This writer has no reserve: after a
    // failure it leaves the file unfinished, so that it can be tried again.
    FileWriter(const std::filesystem::path& path, uint64_t size);

    // The description reaches the file before any later events or counts, or on flush().
    void write(const Description& description);
    // The counts are those added between the two times.
    void write_counts(TrackId track, Nanos from, Nanos to, std::span<const Count> counts);
    // Takes whole blocks from a TrackWriter.
    void write_blocks(std::string_view blocks);
    // While this is on, events and counts are thrown away.
    void discard_events(bool discards) { discards_events_ = discards; }
    void flush();
    // Writes the closing block, without which a trace is not complete. Flush the tracks first.
    void finish(Nanos end);

    // Carries on at the end of a file that has replaced the current one, and returns the replaced file. Flush
    // first.
    File continue_in(File file);

    uint64_t bytes_written() const;
    std::optional<std::string> failure() const;

private:
    void append_descriptions();
    bool append(std::string_view bytes, uint64_t spare);
    void note_failure();
    void drop(std::string_view blocks);
    void spend_reserve();

    const std::filesystem::path path_;
    File file_;
    bool discards_events_ = false;  // changes only while nothing is written
    mutable std::mutex mutex_;      // guards the file's end and the members below
    std::string descriptions_;
    uint64_t bytes_written_ = 0;
    DiskRoom room_{file_};
    uint64_t reserve_ = 0;
    Nanos latest_ = 0;  // of the events that were written

    // What is held back for the reserve, once a write has failed.
    std::optional<std::string> failure_;
    Gap loss_;
    std::map<ProcessId, Process> held_processes_;
    std::map<TrackId, std::string> held_blocks_;
    uint64_t held_bytes_ = 0;
};

}  // namespace luge::trace
