/* Hears of calls on Python 3.12 and later, as a tool of sys.monitoring. */
#ifndef LUGE_ADAPTERS_PYTHON_MONITORING_H
#define LUGE_ADAPTERS_PYTHON_MONITORING_H

#include <stdbool.h>

/* For all threads of the interpreter. */
bool start_monitoring(void);

#endif
