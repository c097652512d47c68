// The answers of the routes under api/, which docs/view.md lists. They throw an Error or NotReady.
#pragma once

#include "server/request.h"
#include "server/viewed_trace.h"

namespace luge::server {

// outline.cpp
Json::Members answer_status(ViewedTrace& viewed, const Request& request);
Json::Members answer_trace(ViewedTrace& viewed, const Request& request);

// timeline_answers.cpp
Json::Members answer_viewport(ViewedTrace& viewed, const Request& request);
Json::Members answer_arrows(ViewedTrace& viewed, const Request& request);
Json::Members answer_call(ViewedTrace& viewed, const Request& request);
Json::Members answer_names(ViewedTrace& viewed, const Request& request);
Json::Members answer_find(ViewedTrace& viewed, const Request& request);

// summary_answers.cpp
Json::Members answer_stats(ViewedTrace& viewed, const Request& request);
Json::Members answer_histogram(ViewedTrace& viewed, const Request& request);
Json::Members answer_tree(ViewedTrace& viewed, const Request& request);
Json::Members answer_why(ViewedTrace& viewed, const Request& request);

}  // namespace luge::server
