// What a stand-in for CUPTI and the driver lets a test program do. It follows CUPTI's headers, and shows
// nothing about a real driver.
#include <cupti.h>

void start_driver(void);
void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
// Returns false if that kind is not enabled.
int add_record(const void* record, size_t size);
// From now on, only a forced flush returns the buffer.
void hold_buffer(void);
void await_delivery(void);
int has_buffers_by_thread(void);
void drop_records(size_t count);
