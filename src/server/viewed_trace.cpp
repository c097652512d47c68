#include "server/viewed_trace.h"

#include "analysis/call_census.h"
#include "analysis/timeline/index_file.h"
#include "support/error.h"
#include "trace/folder.h"

namespace luge::server {

ViewedTrace::ViewedTrace(const OpenTrace& open, analysis::Filter its_filter, uint64_t its_generation)
    : generation(its_generation),
      trace(open()),
      filter(std::move(its_filter)),
      indexing_(
          [this] {
              if (!analysis::timeline::load_index(index)) {
                  analysis::refuse_early_if_too_deep(analysis::Selection(trace, {}));
                  index.build();
                  analysis::timeline::save_index(index);
              }
              return Job::Result();
          },
          std::chrono::steady_clock::time_point::max()) {}

bool ViewedTrace::has_changed() const {
    try {
        return !std::ranges::equal(trace::trace_files(trace.path), trace.files,
                                   [](const std::filesystem::path& path, const trace::TraceFile& file) {
                                       // A salvaged copy has a size of its own.
                                       return path.filename() == file.path.filename() &&
                                              std::filesystem::file_size(file.path) == file.size;
                                   });
    } catch (const std::exception&) {
        return true;
    }
}

std::string ViewedTrace::index_failure() const {
    try {
        if (indexing_.result.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
            indexing_.result.get();
        return {};
    } catch (const std::exception& error) {
        return error.what();
    }
}

}  // namespace luge::server
