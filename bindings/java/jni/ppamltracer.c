// The methods of com.galois.ppaml.tracer.Native. The structs lie in direct buffers, which Java frees.
#include <ppaml/tracer.h>

#include "arrays.h"

#define METHOD(name, ...)                                                                        \
    JNIEXPORT jint JNICALL Java_com_galois_ppaml_tracer_Native_##name(JNIEnv* env, jclass owner, \
                                                                      ##__VA_ARGS__)
#define STRUCT(buffer) ((*env)->GetDirectBufferAddress(env, buffer))

METHOD(tracerSize) { return (jint)ppaml_tracer_t_size; }
METHOD(phaseSize) { return (jint)ppaml_phase_t_size; }

METHOD(tracerInit, jobject buffer, jbyteArray base_array) {
    ppaml_tracer_t* tracer = STRUCT(buffer);
    BORROW(base, base_array);
    return ppaml_tracer_init(tracer, base.bytes);
}

METHOD(phaseInit, jobject tracer_buffer, jobject phase_buffer, jbyteArray name_array) {
    ppaml_tracer_t* tracer = STRUCT(tracer_buffer);
    ppaml_phase_t* phase = STRUCT(phase_buffer);
    BORROW(name, name_array);
    return ppaml_phase_init(tracer, phase, name.bytes);
}

METHOD(tracerInitFromEnv, jobject tracer) { return ppaml_tracer_init_from_env(STRUCT(tracer)); }
METHOD(tracerDone, jobject tracer) { return ppaml_tracer_done(STRUCT(tracer)); }
METHOD(phaseDone, jobject phase) { return ppaml_phase_done(STRUCT(phase)); }
METHOD(phaseStart, jobject phase) { return ppaml_phase_start(STRUCT(phase)); }
METHOD(phaseStop, jobject phase) { return ppaml_phase_stop(STRUCT(phase)); }
