// While the recording is paused, thread 0 waits at a barrier for thread 1.
#include <dlfcn.h>
#include <omp.h>
#include <unistd.h>

#include "luge/luge.h"

#define CALL(function) ((__typeof__(&function))dlsym(RTLD_DEFAULT, #function))

int main(void) {
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
        if (omp_get_thread_num() == 0) CALL(luge_pause)(LUGE_PROCESS);
#pragma omp barrier
        if (omp_get_thread_num() == 1) usleep(100000);
#pragma omp barrier
        if (omp_get_thread_num() == 0) CALL(luge_resume)(LUGE_PROCESS);
    }
}
