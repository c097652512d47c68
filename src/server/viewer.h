// Answers the requests of the page about one trace.
#pragma once

#include <memory>
#include <mutex>

#include "server/request.h"
#include "server/viewed_trace.h"

namespace luge::server {

class Viewer {
public:
    // Of the filter, only `under` and `where` may be set. Throws an Error if the trace does not open, or
    // lacks what they name.
    explicit Viewer(OpenTrace open, analysis::Filter filter = {});

    // Safe from any thread.
    Reply answer(const Request& request);

private:
    Reply answer_route(const Request& request);
    std::shared_ptr<ViewedTrace> current();
    void reload();

    const OpenTrace open_;
    const analysis::Filter filter_;
    std::mutex mutex_;
    std::mutex reloading_;
    std::shared_ptr<ViewedTrace> viewed_;
};

}  // namespace luge::server
