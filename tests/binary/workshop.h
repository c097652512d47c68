// A temporary folder in which a test compiles its samples.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace luge::testing {

class Workshop {
public:
    Workshop();
    Workshop(const Workshop&) = delete;
    Workshop& operator=(const Workshop&) = delete;
    ~Workshop();

    std::filesystem::path operator/(std::string_view name) const { return folder_ / name; }
    std::filesystem::path write(std::string_view name, std::string_view contents) const;
    // Runs a shell command in the folder. Throws an Error with its output if it fails.
    void run(std::string_view command) const;
    // Writes the source to `source_name`, and builds it with `compiler`, a command with its options.
    std::filesystem::path build(std::string_view compiler, std::string_view source_name,
                                std::string_view source, std::string_view output = "sample") const;
    // Whether a command succeeds, for tests that need an optional tool.
    bool can_run(std::string_view command) const;

private:
    std::filesystem::path folder_;
};

std::vector<uint8_t> read_image(const std::filesystem::path& path);

// Sets an environment variable for a while.
class ScopedVariable {
public:
    ScopedVariable(const char* name, const std::string& value);
    ScopedVariable(const ScopedVariable&) = delete;
    ScopedVariable& operator=(const ScopedVariable&) = delete;
    ~ScopedVariable();

private:
    const char* name_;
    bool was_set_;
    std::string old_value_;
};

}  // namespace luge::testing
