#include "support/placeholders.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <ctime>
#include <filesystem>
#include <optional>
#include <span>

#include "support/error.h"
#include "support/job.h"
#include "support/secrets.h"

namespace luge {
namespace {

// A value may hold placeholders itself, even its own.
constexpr int kMostRounds = 16;

std::optional<std::string> first_variable(std::initializer_list<const char*> names) {
    for (const char* name : names)
        if (const char* value = std::getenv(name)) return value;
    return std::nullopt;
}

// Inside a Slurm allocation, all of mpirun's ranks on a node have the same SLURM_PROCID.
std::optional<std::string> rank_of(const PathSubject& subject) {
    if (const std::optional<JobRank> own = subject.job ? subject.job : own_job_rank())
        return std::to_string(own->rank);
    return first_variable(
        {"SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "MPI_RANK", "PMI_RANK"});
}

std::optional<std::string> size_of(const PathSubject& subject) {
    if (subject.job) return std::to_string(subject.job->ranks);
    return first_variable(
        {"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "MPI_SIZE", "PMI_SIZE", "SLURM_NTASKS"});
}

std::string launch_time() {
    static const time_t now = time(nullptr);
    tm local{};
    std::array<char, NAME_MAX + 1> text{};
    const std::string format = first_variable({"ROCP_TIME_FORMAT"}).value_or("%F_%H.%M");
    return {text.data(), strftime(text.data(), text.size(), format.c_str(), localtime_r(&now, &local))};
}

std::string cleaned_argument(std::string word) {
    std::ranges::replace(word, '/', '_');
    word.erase(0, word.find_first_not_of('.'));
    return word.erase(0, word.find_first_not_of('_'));
}

std::string cleaned_variable(std::string value) {
    constexpr std::string_view kUnwanted = "\t /";
    value.erase(0, value.find_first_not_of(kUnwanted));
    std::ranges::replace_if(
        value, [&](char letter) { return kUnwanted.find(letter) != std::string::npos; }, '_');
    return value;
}

class Expander {
public:
    explicit Expander(const PathSubject& subject) {
        for (const std::string& word : masked_command(subject.command))
            words_.push_back(cleaned_argument(word));
        const std::string host = subject.host.empty() ? host_name() : subject.host;
        const std::string pid = std::to_string(subject.pid);
        const std::string job = first_variable({"SLURM_JOB_ID"}).value_or("0");
        const std::string tag =
            words_.empty() ? "" : std::filesystem::path(subject.command[0]).filename().string();
        const std::string arguments =
            fmt::format("{}", fmt::join(std::span(words_).subspan(words_.empty() ? 0 : 1), "_"));
        const std::optional<std::string> rank = rank_of(subject);
        const std::optional<std::string> size = size_of(subject);
        // The long forms come first, since the short ones are their beginnings.
        fixed_ = {{"%hostname%", host},
                  {"%pid%", pid},
                  {"%ppid%", std::to_string(subject.parent_pid)},
                  {"%pgid%", std::to_string(getpgid(0))},
                  {"%psid%", std::to_string(getsid(0))},
                  {"%psize%", "%psize%"},
                  {"%job%", job},
                  {"%rank%", rank.value_or("0")},
                  {"%size%", size.value_or("1")},
                  {"%nid%", rank.value_or(size ? "0" : pid)},
                  {"%launch_time%", launch_time()},
                  {"%tag%", tag},
                  {"%argv%", fmt::format("{}", fmt::join(words_, "_"))},
                  {"%args%", arguments},
                  {"%argt%", tag + arguments},
                  {"%h", host},
                  {"%p", pid},
                  {"%j", job},
                  {"%r", rank.value_or("0")},
                  {"%s", size.value_or("1")}};
    }

    std::string expand(std::string_view rest) const {
        std::string done;
        while (!rest.empty()) {
            if (take_variable(rest, done) || take_argument(rest, done) || take_fixed(rest, done)) continue;
            done += rest.front();
            rest.remove_prefix(1);
        }
        return done;
    }

private:
    // Each take_ function moves a placeholder from the start of `rest` to the end of `done`, if there is one.
    bool take_fixed(std::string_view& rest, std::string& done) const {
        for (const auto& [placeholder, value] : fixed_) {
            if (!rest.starts_with(placeholder)) continue;
            rest.remove_prefix(placeholder.size());
            done += value;
            return true;
        }
        return false;
    }

    static bool take_variable(std::string_view& rest, std::string& done) {
        using Form = std::pair<std::string_view, std::string_view>;
        for (auto [before, after] : {Form{"%env{", "}%"}, Form{"%ENV{", "}%"}, Form{"$env{", "}"},
                                     Form{"$ENV{", "}"}, Form{"%q{", "}"}}) {
            const size_t end = rest.find('}');
            if (!rest.starts_with(before) || end == std::string::npos || !rest.substr(end).starts_with(after))
                continue;
            const std::string name(rest.substr(before.size(), end - before.size()));
            done += cleaned_variable(first_variable({name.c_str()}).value_or(""));
            rest.remove_prefix(end + after.size());
            return true;
        }
        return false;
    }

    bool take_argument(std::string_view& rest, std::string& done) const {
        constexpr std::string_view kBefore = "%arg";
        if (!rest.starts_with(kBefore)) return false;
        size_t index = 0;
        auto [end, error] = std::from_chars(rest.begin() + kBefore.size(), rest.end(), index);
        if (error != std::errc() || end == rest.end() || *end != '%') return false;
        rest = {end + 1, rest.end()};
        if (index < words_.size())
            done += words_[index];
        else
            rest.remove_prefix(std::min(rest.find_first_not_of("-/_"), rest.size()));
        return true;
    }

    std::vector<std::string> words_;
    std::vector<std::pair<std::string_view, std::string>> fixed_;
};

}  // namespace

std::string expand_placeholders(std::string path, const PathSubject& subject) {
    if (path.find_first_of("%$") == std::string::npos) return path;
    const Expander expander(subject);
    std::string expanded = path;
    for (int round = 0; round < kMostRounds && expanded.size() < PATH_MAX; round++) {
        if (std::string next = expander.expand(expanded); next != expanded)
            expanded = std::move(next);
        else if (next.empty())
            throw UsageError("the path '{}' is empty once its placeholders are filled in", path);
        else
            return next;
    }
    throw UsageError("the placeholders in '{}' give a path that is too long or has no end", path);
}

std::string host_name() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), HOST_NAME_MAX);
    return name.data();
}

}  // namespace luge
