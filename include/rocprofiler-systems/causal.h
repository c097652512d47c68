/* The progress points of rocprofiler-systems. Each macro is a whole statement, with its semicolon. */
#ifndef LUGE_ROCPROFILER_SYSTEMS_CAUSAL_H
#define LUGE_ROCPROFILER_SYSTEMS_CAUSAL_H

#ifndef ROCPROFSYS_CAUSAL_ENABLED
#define ROCPROFSYS_CAUSAL_ENABLED 1
#endif

#if ROCPROFSYS_CAUSAL_ENABLED
#include <rocprofiler-systems/user.h>
#define ROCPROFSYS_CAUSAL_CALL_(function, label) rocprofsys_user_##function(label);
#else
#define ROCPROFSYS_CAUSAL_CALL_(function, label)
#endif

#define ROCPROFSYS_CAUSAL_QUOTE_(line) #line
#define ROCPROFSYS_CAUSAL_PLACE_(line) __FILE__ ":" ROCPROFSYS_CAUSAL_QUOTE_(line)

#define ROCPROFSYS_CAUSAL_PROGRESS ROCPROFSYS_CAUSAL_CALL_(progress, ROCPROFSYS_CAUSAL_PLACE_(__LINE__))
#define ROCPROFSYS_CAUSAL_PROGRESS_NAMED(label) ROCPROFSYS_CAUSAL_CALL_(progress, label)
#define ROCPROFSYS_CAUSAL_BEGIN(label) ROCPROFSYS_CAUSAL_CALL_(push_region, label)
#define ROCPROFSYS_CAUSAL_END(label) ROCPROFSYS_CAUSAL_CALL_(pop_region, label)

#endif
