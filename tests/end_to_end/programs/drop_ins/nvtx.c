// Built with -DTRACER it opens a tracer of its own.
#include <assert.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>
#ifdef TRACER
#include <luge/luge.h>
#endif

static nvtxRangeId_t handover;

static void* help(void* unused) {
    nvtxNameOsThreadW(syscall(SYS_gettid), L"hélper");
    assert(nvtxRangePop() < 0);
    nvtxMarkA("helping");
    nvtxRangeEnd(handover);
    return unused;
}

static void domains(void) {
    nvtxDomainHandle_t disk = nvtxDomainCreateA("disk");
    assert(nvtxDomainCreateW(L"disk") == disk);
    nvtxDomainNameCategoryA(disk, 1, "reads");
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .category = 1,
                                   .payloadType = NVTX_PAYLOAD_TYPE_INT32,
                                   .payload.iValue = -5,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered = nvtxDomainRegisterStringW(disk, L"block")};
    assert(nvtxDomainRegisterStringA(disk, "block") == event.message.registered);

    // Each domain has a stack of its own, so these may cross.
    assert(nvtxRangePushA("crossing") == 0 && nvtxDomainRangePushEx(disk, &event) == 0);
    assert(nvtxRangePop() == 0);
    event.payloadType = NVTX_PAYLOAD_TYPE_DOUBLE;
    event.payload.dValue = 0.5;
    nvtxMarkEx(&event);
    assert(nvtxDomainRangePop(disk) == 0 && nvtxDomainRangePop(disk) < 0);

    event.category = 0;
    event.messageType = NVTX_MESSAGE_UNKNOWN;
    nvtxDomainRangeEnd(disk, nvtxDomainRangeStartEx(disk, &event));
    nvtxDomainDestroy(disk);
}

int main(void) {
#ifdef TRACER
    assert(luge_tracer_open("luge.trace") > 0);
#endif
    assert(nvtxRangePushA("outer") == 0 && nvtxRangePushW(L"größe € 🛷") == 1);
    handover = nvtxRangeStartW(L"handover");
    assert(nvtxRangePop() == 1);
    pthread_t helper;
    pthread_create(&helper, NULL, help, NULL);
    pthread_join(helper, NULL);
    assert(nvtxRangePop() == 0 && nvtxRangePop() < 0);
    domains();
    nvtxMarkEx(NULL);
    nvtxRangeEnd(handover);
    nvtxRangeEnd(0);
    return 0;
}
