#include "server/viewer.h"

#include <algorithm>

#include "server/answers.h"
#include "support/error.h"

// See page.S.
extern "C" const char luge_page_html[], luge_page_script[], luge_page_style[], luge_page_icon[];

namespace luge::server {
namespace {

struct PageFile {
    std::string_view path;
    std::string_view type;
    const char* text;
};

constexpr PageFile kFiles[] = {
    {"", "text/html; charset=utf-8", luge_page_html},
    {"main.js", "text/javascript; charset=utf-8", luge_page_script},
    {"style.css", "text/css; charset=utf-8", luge_page_style},
    {"icon.svg", "image/svg+xml", luge_page_icon},
};

struct Route {
    std::string_view path;
    Json::Members (*answer)(ViewedTrace&, const Request&);
    bool reloads = false;
};

constexpr Route kRoutes[] = {
    {"api/status", answer_status},       {"api/trace", answer_trace},   {"api/reload", answer_trace, true},
    {"api/viewport", answer_viewport},   {"api/arrows", answer_arrows}, {"api/call", answer_call},
    {"api/names", answer_names},         {"api/find", answer_find},     {"api/stats", answer_stats},
    {"api/histogram", answer_histogram}, {"api/tree", answer_tree},     {"api/why", answer_why},
};

}  // namespace

Viewer::Viewer(OpenTrace open, analysis::Filter filter)
    : open_(std::move(open)),
      filter_(std::move(filter)),
      viewed_(std::make_shared<ViewedTrace>(open_, filter_, 1)) {}

Reply Viewer::answer(const Request& request) {
    if (const PageFile* file = std::ranges::find(kFiles, request.path, &PageFile::path);
        file != std::end(kFiles))
        return {Status::kOk, file->type, file->text};
    try {
        return answer_route(request);
    } catch (const NotReady& wait) {
        return json_reply({{"progress", wait.fraction}}, Status::kNotReady);
    } catch (const UsageError& error) {
        return error_reply(Status::kBadRequest, error.what());
    } catch (const std::exception& error) {
        return error_reply(Status::kFailed, error.what());
    }
}

Reply Viewer::answer_route(const Request& request) {
    const Route* route = std::ranges::find(kRoutes, request.path, &Route::path);
    if (route == std::end(kRoutes)) return error_reply(Status::kNotFound, "there is no such route");
    if (request.is_post != route->reloads)
        return error_reply(Status::kWrongMethod, route->reloads ? "use POST" : "use GET");
    if (route->reloads) reload();
    return json_reply(route->answer(*current(), request));
}

std::shared_ptr<ViewedTrace> Viewer::current() {
    std::lock_guard lock(mutex_);
    return viewed_;
}

void Viewer::reload() {
    std::lock_guard turn(reloading_);
    const std::shared_ptr<ViewedTrace> old = current();
    if (!old->has_changed()) return;
    auto opened = std::make_shared<ViewedTrace>(open_, filter_, old->generation + 1);
    std::lock_guard lock(mutex_);
    viewed_ = std::move(opened);
}

}  // namespace luge::server
