! Usage: tour unrecorded|tracer|recorded. test_bindings.py has what it must record.
program tour
    use, intrinsic :: iso_fortran_env
    use luge
    use omp_lib
    implicit none
    character(30), parameter :: sled = "größe 🛷"
    character(20) :: mode
    type(luge_tracer_t) :: tracer
    integer :: status

    call get_command_argument(1, mode)
    if (mode == "tracer") call luge_tracer_open("tour.trace", tracer)
    call luge_name_thread("conductor")
    call misuse()
    call phases()
    call events()
    call control(mode /= "unrecorded")
    if (mode == "tracer") call luge_tracer_close(tracer)
    call luge_tracer_close(tracer, status)
    call check(status == LUGE_ERROR_CLOSED, "a second close")

contains

    subroutine check(condition, what)
        logical, intent(in) :: condition
        character(*), intent(in) :: what
        if (.not. condition) error stop what
    end subroutine

    recursive subroutine descend(levels)
        integer, intent(in) :: levels
        call luge_phase_start("descend   ")
        if (levels > 1) call descend(levels - 1)
        call luge_phase_stop("descend")
    end subroutine

    subroutine phases()
        type(luge_phase_t) :: inner
        integer :: i
        call luge_phase_start("outer")
        call luge_annotate("count", -3_int16)
        call luge_annotate("ratio", 0.5)
        call luge_annotate("label", sled)
        call luge_annotate("empty", "")
        call luge_annotate("raw", [0_int8, -1_int8])
        inner = luge_phase("inner")
        do i = 1, 3
            call luge_phase_start(inner)
            call luge_phase_stop(inner, status)
            call check(status == LUGE_OK, "a stop")
        end do
        call descend(3)
        call luge_phase_stop("outer")
    end subroutine

    subroutine events()
        type(luge_range_t) :: handover
        type(luge_event_type_t) :: request
        type(luge_values_t) :: values
        call luge_range_start("handover", handover)
        call luge_flow("job", 7, LUGE_FLOW_START)
        !$omp parallel num_threads(2)
        if (omp_get_thread_num() == 1) then
            call luge_name_thread("helper")
            call luge_flow("job", 7_int64, LUGE_FLOW_STEP)
            call luge_flow("job", 7, LUGE_FLOW_END)
            call luge_range_stop(handover)
        end if
        !$omp end parallel
        call luge_range_stop(handover, status)
        call check(status == LUGE_ERROR_NOT_STARTED, "a second stop of a range")

        call luge_mark(sled)
        call luge_counter("depth", 2.5_real64)
        call luge_custom_event("packet", [-34_int8, -83_int8, 0_int8])
        call luge_event_type("request", [luge_field_t("id", LUGE_INT), luge_field_t("size", LUGE_UINT), &
            luge_field_t("share", LUGE_DOUBLE), luge_field_t("path", LUGE_TEXT), &
            luge_field_t("digest", LUGE_BYTES), luge_field_t("at", LUGE_POINTER)], request)
        call values%add("too few")
        call luge_typed_event(request, values, status)
        call check(status == LUGE_ERROR_ARGUMENT, "too few values")
        call values%add(-7)
        call values%add(-1_int64)
        call values%add(0.25)
        call values%add(sled)
        call values%add([1_int8, 2_int8])
        call values%add(int(z"beef"))
        call luge_typed_event(request, values)
    end subroutine

    subroutine control(records)
        logical, intent(in) :: records
        integer :: before, kinds
        call luge_pause(LUGE_THIS_THREAD)
        call check(.not. luge_is_recording(), "a paused thread")
        call luge_mark("hidden")
        call luge_resume(LUGE_THIS_THREAD)
        call luge_pause()
        call luge_mark("hidden")
        call luge_resume()
        call luge_mark("resumed")

        before = luge_kinds()
        call luge_parse_kinds("phase,python", kinds)
        call check(kinds == ior(LUGE_KIND_PHASE, LUGE_KIND_PYTHON), "parsed kinds")
        call luge_set_kinds(kinds)
        call check(luge_kinds() == kinds, "chosen kinds")
        call check(luge_is_recording(LUGE_KIND_PHASE) .eqv. records, "a chosen kind")
        call luge_counter("unchosen", 1)
        call luge_mark("chosen")
        call luge_set_kinds(before)

        call luge_snapshot("early.trace", status)
        call check(status == merge(LUGE_OK, LUGE_ERROR_CLOSED, records), "a snapshot")
        call luge_mark("late")
    end subroutine

    subroutine misuse()
        type(luge_phase_t) :: unnamed
        type(luge_event_type_t) :: twice
        type(luge_values_t) :: values
        type(luge_tracer_t) :: nowhere
        integer :: i, kinds
        call luge_phase_stop("never started", status)
        call check(status == LUGE_ERROR_NOT_STARTED, "a stop without a start")
        call check(index(luge_status_text(status), "start") > 0, "the text of a status")
        call luge_phase_start(unnamed, status)
        call check(status == LUGE_ERROR_ARGUMENT, "a phase without a name")
        call luge_counter("depth", "deep", status)
        call check(status == LUGE_ERROR_ARGUMENT, "text as a counter")
        call luge_annotate("key", (1.0, 2.0), status)
        call check(status == LUGE_ERROR_ARGUMENT, "a complex value")
        call luge_event_type("twice", [luge_field_t("id", LUGE_INT), luge_field_t("id", LUGE_INT)], twice, status)
        call check(status == LUGE_ERROR_ARGUMENT, "a field twice")
        do i = 1, 100
            call values%add("many")
        end do
        call luge_typed_event(twice, values, status)
        call check(status == LUGE_ERROR_ARGUMENT, "too many values")
        call luge_parse_kinds("phase,nonsense", kinds, status)
        call check(status == LUGE_ERROR_ARGUMENT, "an unknown kind")
        call luge_tracer_open("/dev/null/trace", nowhere, status)
        call check(status == LUGE_ERROR_OUTPUT, "a bad path")
        call check(index(luge_last_error(), "/dev/null") > 0, "the cause")
    end subroutine
end program
