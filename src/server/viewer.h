// Answers the requests of the page about one trace.
#pragma once

#include <memory>
#include <mutex>

#include "server/request.h"
#include "server/viewed_trace.h"

namespace luge::server {

class Viewer {
public:
    // Throws an Error if the trace does not open.
    explicit Viewer(OpenTrace open);

    // Safe from any thread.
    Reply answer(const Request& request);

private:
    Reply answer_route(const Request& request);
    std::shared_ptr<ViewedTrace> current();
    void reload();

    const OpenTrace open_;
    std::mutex mutex_;
    std::mutex reloading_;
    std::shared_ptr<ViewedTrace> viewed_;
};

}  // namespace luge::server
