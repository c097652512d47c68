// Names the code that a process has made at run time, from the perf map or the jitdump file that it writes.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "recorder/modules/function_table.h"

namespace luge::recorder {

class JitCode {
public:
    JitCode(int pid, FunctionTable& functions);

    // A runtime announces its jitdump file by mapping it.
    void add_dump(const std::string& path);
    // Nothing if no file has the address so far.
    std::optional<trace::NameId> name_at(uint64_t address, trace::Nanos round);
    // A name that says `unknown` until name_late() finds the address. Java writes its map only when it ends.
    std::optional<trace::NameId> name_for_now(uint64_t address, const trace::Name& unknown);
    void name_late(trace::FileWriter& writer);

private:
    struct Function {
        uint64_t end = 0;
        std::string text;
        std::optional<trace::NameId> name;
    };
    struct Source {
        File file;
        uint64_t read_bytes = 0;
        std::string rest;  // the start of a line or a record

        void read_more();
    };

    void read_files();
    void open_map();
    void take_map_lines();
    void take_dump_records();
    void add(uint64_t address, uint64_t size, std::string_view text);
    Function* function_at(uint64_t address);

    FunctionTable& functions_;
    File root_;  // the process's, which outlasts it
    std::string map_name_;
    uid_t owner_ = 0;
    int64_t started_s_ = 0;
    Source map_;
    Source dump_;
    trace::Nanos read_round_ = -1;
    std::map<uint64_t, Function> by_start_;
    std::unordered_map<uint64_t, trace::NameId> unnamed_;  // by address
};

}  // namespace luge::recorder
