// A request that has passed the guards, and its reply.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "support/json.h"

namespace luge::server {

// The functions throw a UsageError that names the parameter.
struct Request {
    bool is_post = false;
    std::string path;  // what follows the token and its slash
    std::map<std::string, std::string, std::less<>> parameters;

    std::optional<std::string> text_if_given(std::string_view name) const;
    std::string text(std::string_view name) const;
    std::optional<int64_t> number_if_given(std::string_view name, int64_t least, int64_t most) const;
    int64_t number(std::string_view name, int64_t least, int64_t most) const;
    std::optional<int64_t> time_if_given(std::string_view name) const;
    int64_t time(std::string_view name) const;
    // A key that is equal for requests with the same path and parameters.
    std::string key() const;
};

enum class Status : uint16_t {
    kOk = 200,
    kNotReady = 202,
    kMoved = 308,
    kBadRequest = 400,
    kForbidden = 403,
    kNotFound = 404,
    kWrongMethod = 405,
    kTooLarge = 413,
    kFailed = 422,
};

struct Reply {
    Status status = Status::kOk;
    std::string_view type;
    std::string body;
};

Reply json_reply(Json::Members members, Status status = Status::kOk);
Reply error_reply(Status status, std::string_view message);

}  // namespace luge::server
