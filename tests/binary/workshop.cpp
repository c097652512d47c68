// Builds samples with the machine's own compilers.
#include "binary/workshop.h"

#include <cstdlib>
#include <fstream>

#include "support/error.h"

namespace luge::testing {

Workshop::Workshop() {
    std::string pattern = std::filesystem::temp_directory_path() / "luge-sample-XXXXXX";
    if (!mkdtemp(pattern.data())) throw Error("cannot make a temporary folder: {}", errno_text());
    folder_ = std::filesystem::canonical(pattern);
}

Workshop::~Workshop() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
}

std::filesystem::path Workshop::write(std::string_view name, std::string_view contents) const {
    std::ofstream(folder_ / name, std::ios::binary) << contents;
    return folder_ / name;
}

bool Workshop::can_run(std::string_view command) const {
    return std::system(fmt::format("cd '{}' && ({}) >command.log 2>&1", folder_.string(), command).c_str()) ==
           0;
}

void Workshop::run(std::string_view command) const {
    if (can_run(command)) return;
    std::vector<uint8_t> log = read_image(folder_ / "command.log");
    throw Error("`{}` failed:\n{}", command, std::string(log.begin(), log.end()));
}

std::filesystem::path Workshop::build(std::string_view compiler, std::string_view source_name,
                                      std::string_view source, std::string_view output) const {
    write(source_name, source);
    run(fmt::format("{} {} -o {}", compiler, source_name, output));
    return folder_ / output;
}

std::vector<uint8_t> read_image(const std::filesystem::path& path) {
    std::vector<uint8_t> bytes(std::filesystem::file_size(path));
    std::ifstream(path, std::ios::binary)
        .read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
    return bytes;
}

ScopedVariable::ScopedVariable(const char* name, const std::string& value)
    : name_(name), was_set_(std::getenv(name) != nullptr) {
    if (was_set_) old_value_ = std::getenv(name);
    setenv(name, value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() {
    if (was_set_)
        setenv(name_, old_value_.c_str(), 1);
    else
        unsetenv(name_);
}

}  // namespace luge::testing
