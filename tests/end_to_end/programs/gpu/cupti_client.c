// Does what the driver of CUDA does to load a tool. With USES_CUPTI, it calls the real CUPTI itself, `before`
// or `after` that.
#include <cupti.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void ignore(void* data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* call) {}

static void use_cupti(void) {
#ifdef USES_CUPTI
    CUpti_SubscriberHandle subscriber;
    printf("%d", cuptiSubscribe(&subscriber, ignore, NULL));
    printf(" %d", cuptiActivityRegisterCallbacks(NULL, NULL));
    printf(" %d\n", cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY));
    dlerror();
#endif
}

int main(int argc, char** argv) {
    if (argc > 1 && strcmp(argv[1], "before") == 0) use_cupti();
    const char* tool = getenv("CUDA_INJECTION64_PATH");
    if (tool != NULL && ((int (*)(void))dlsym(dlopen(tool, RTLD_NOW), "InitializeInjection"))() != 1)
        return 1;
    if (argc > 1 && strcmp(argv[1], "after") == 0) use_cupti();
    puts(dlerror() == NULL ? "done" : "an error is left");
}
