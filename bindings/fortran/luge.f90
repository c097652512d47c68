! Luge's Fortran interface. Link with -lluge_fortran -lluge; docs/bindings.md is the manual.
!
! Text loses its trailing blanks. Every subroutine ends with an optional status, which gets LUGE_OK or a negative
! error. Without it, the first failure of each sort is written to the error unit, and the program goes on.
module luge
    use, intrinsic :: iso_fortran_env, only: error_unit, int8, int16, int32, int64, real32, real64
    use luge_c
    implicit none
    private

    public :: luge_phase, luge_phase_start, luge_phase_stop, luge_range_start, luge_range_stop
    public :: luge_mark, luge_counter, luge_annotate, luge_flow, luge_name_thread
    public :: luge_custom_event, luge_event_type, luge_typed_event
    public :: luge_parse_kinds, luge_kinds, luge_set_kinds, luge_is_recording, luge_pause, luge_resume
    public :: luge_snapshot, luge_tracer_open, luge_tracer_close, luge_status_text, luge_last_error

    integer, parameter, public :: LUGE_OK = 0, LUGE_ERROR_ARGUMENT = -1, LUGE_ERROR_NOT_STARTED = -2, &
        LUGE_ERROR_CLOSED = -3, LUGE_ERROR_LIMIT = -4, LUGE_ERROR_RECORDER = -5, LUGE_ERROR_OUTPUT = -6
    integer, parameter, public :: LUGE_INT = 1, LUGE_UINT = 2, LUGE_DOUBLE = 3, LUGE_TEXT = 4, LUGE_BYTES = 5, &
        LUGE_POINTER = 6
    integer, parameter, public :: LUGE_FLOW_START = 1, LUGE_FLOW_STEP = 2, LUGE_FLOW_END = 3
    integer, parameter, public :: LUGE_PROCESS = 1, LUGE_THIS_THREAD = 2, LUGE_NEW_THREADS = 3
    ! Bits, for ior and iand.
    integer, parameter, public :: LUGE_KIND_FUNCTION = 1, LUGE_KIND_LIBRARY = 2, LUGE_KIND_PHASE = 4, &
        LUGE_KIND_CUSTOM = 8, LUGE_KIND_TYPED = 16, LUGE_KIND_SCHED = 32, LUGE_KIND_COUNTER = 64, &
        LUGE_KIND_MPI = 128, LUGE_KIND_OPENMP = 256, LUGE_KIND_GPU = 512, LUGE_KIND_PYTHON = 1024, &
        LUGE_KINDS_NONE = 0, LUGE_KINDS_ALL = 2047
    integer, parameter, public :: LUGE_MAX_FIELDS = 64, LUGE_MAX_KEY_BYTES = 255

    ! A name that has been looked up. Any thread may use it.
    type, public :: luge_phase_t
        private
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public :: luge_range_t
        private
        integer(c_int64_t) :: id = 0
    end type

    type, public :: luge_tracer_t
        private
        integer(c_int64_t) :: id = 0
    end type

    type, public :: luge_field_t
        character(LUGE_MAX_KEY_BYTES + 1) :: name
        integer :: value_type
    end type

    type, public :: luge_event_type_t
        private
        type(c_ptr) :: handle = c_null_ptr
        integer :: value_types(LUGE_MAX_FIELDS) = 0
    end type

    ! The values of one typed event, in the order of its fields.
    type, public :: luge_values_t
        private
        integer :: count = 0
        type(c_value) :: values(LUGE_MAX_FIELDS) = c_value(0, 0, 0)
        integer(int8), allocatable :: content(:)  ! of all text and bytes, one after another
    contains
        procedure, private :: add_scalar, add_bytes
        generic :: add => add_scalar, add_bytes
    end type

    interface luge_phase_start
        module procedure start_phase, start_named_phase
    end interface
    interface luge_phase_stop
        module procedure stop_phase, stop_named_phase
    end interface
    interface luge_range_start
        module procedure start_range, start_named_range
    end interface
    interface luge_annotate
        module procedure annotate_scalar, annotate_bytes
    end interface
    interface luge_flow
        module procedure flow_32, flow_64
    end interface

contains

    ! ---- Statuses ----

    function luge_status_text(status) result(text)
        integer, intent(in) :: status
        character(:), allocatable :: text
        call from_c(c_status_text(status), text)
    end function

    ! The cause of this thread's latest LUGE_ERROR_RECORDER or LUGE_ERROR_OUTPUT.
    function luge_last_error() result(text)
        character(:), allocatable :: text
        call from_c(c_last_error(), text)
    end function

    subroutine report(result, subject, status)
        integer(c_int), intent(in) :: result
        character(*), intent(in) :: subject
        integer, intent(out), optional :: status
        if (present(status)) then
            status = result
        else if (result /= LUGE_OK) then
            call warn(result, subject)
        end if
    end subroutine

    subroutine warn(result, subject)
        integer(c_int), intent(in) :: result
        character(*), intent(in) :: subject
        integer, save :: told = 0
        character(:), allocatable :: text
        if (btest(told, -result)) return
        told = ibset(told, -result)
        if (result == LUGE_ERROR_RECORDER .or. result == LUGE_ERROR_OUTPUT) then
            call from_c(c_last_error(), text)
        else
            call from_c(c_status_text(result), text)
        end if
        write (error_unit, "(a)") subject//": "//text
    end subroutine

    ! ---- Phases ----

    type(luge_phase_t) function luge_phase(name)
        character(*), intent(in) :: name
        luge_phase%handle = c_phase(to_c(name))
    end function

    subroutine start_phase(phase, status)
        type(luge_phase_t), intent(in) :: phase
        integer, intent(out), optional :: status
        call report(c_phase_start(phase%handle), "luge_phase_start", status)
    end subroutine

    subroutine stop_phase(phase, status)
        type(luge_phase_t), intent(in) :: phase
        integer, intent(out), optional :: status
        call report(c_phase_stop(phase%handle), "luge_phase_stop", status)
    end subroutine

    subroutine start_named_phase(name, status)
        character(*), intent(in) :: name
        integer, intent(out), optional :: status
        call start_phase(luge_phase(name), status)
    end subroutine

    subroutine stop_named_phase(name, status)
        character(*), intent(in) :: name
        integer, intent(out), optional :: status
        call stop_phase(luge_phase(name), status)
    end subroutine

    ! A range may overlap anything, and stop on any thread.
    subroutine start_range(phase, range, status)
        type(luge_phase_t), intent(in) :: phase
        type(luge_range_t), intent(out) :: range
        integer, intent(out), optional :: status
        range%id = c_range_start(phase%handle)
        call report(int(min(range%id, 0_c_int64_t)), "luge_range_start", status)
    end subroutine

    subroutine start_named_range(name, range, status)
        character(*), intent(in) :: name
        type(luge_range_t), intent(out) :: range
        integer, intent(out), optional :: status
        call start_range(luge_phase(name), range, status)
    end subroutine

    subroutine luge_range_stop(range, status)
        type(luge_range_t), intent(in) :: range
        integer, intent(out), optional :: status
        call report(c_range_stop(range%id), "luge_range_stop", status)
    end subroutine

    ! ---- Values ----

    ! Anything but an integer, a real or a logical gets a type that the library refuses.
    type(c_value) function number_of(scalar) result(value)
        class(*), intent(in) :: scalar
        select type (scalar)
        type is (integer(int8)); value = c_value(LUGE_INT, scalar, 0)
        type is (integer(int16)); value = c_value(LUGE_INT, scalar, 0)
        type is (integer(int32)); value = c_value(LUGE_INT, scalar, 0)
        type is (integer(int64)); value = c_value(LUGE_INT, scalar, 0)
        type is (logical); value = c_value(LUGE_INT, merge(1, 0, scalar), 0)
        type is (real(real32)); value = c_value(LUGE_DOUBLE, transfer(real(scalar, real64), 0_int64), 0)
        type is (real(real64)); value = c_value(LUGE_DOUBLE, transfer(scalar, 0_int64), 0)
        class default; value = c_value(0, 0, 0)
        end select
    end function

    ! An integer serves for any sort of number.
    type(c_value) function converted(value, wanted)
        type(c_value), intent(in) :: value
        integer, intent(in) :: wanted
        converted = value
        if (value%value_type /= LUGE_INT .or. wanted == LUGE_TEXT .or. wanted == LUGE_BYTES) return
        converted%value_type = wanted
        if (wanted == LUGE_DOUBLE) converted%bits = transfer(real(value%bits, real64), 0_int64)
    end function

    subroutine add_value(self, value)
        class(luge_values_t), intent(inout) :: self
        type(c_value), intent(in) :: value
        self%count = self%count + 1
        if (self%count <= LUGE_MAX_FIELDS) self%values(self%count) = value
    end subroutine

    subroutine add_content(self, value_type, bytes)
        class(luge_values_t), intent(inout) :: self
        integer, intent(in) :: value_type
        integer(int8), intent(in) :: bytes(:)
        if (.not. allocated(self%content)) allocate (self%content(0))
        call add_value(self, c_value(value_type, size(self%content), size(bytes)))
        self%content = [self%content, bytes]
    end subroutine

    subroutine add_scalar(self, scalar)
        class(luge_values_t), intent(inout) :: self
        class(*), intent(in) :: scalar
        select type (scalar)
        type is (character(*))
            call add_content(self, LUGE_TEXT, transfer(scalar, 0_int8, len_trim(scalar)))
        class default
            call add_value(self, number_of(scalar))
        end select
    end subroutine

    subroutine add_bytes(self, bytes)
        class(luge_values_t), intent(inout) :: self
        integer(int8), intent(in) :: bytes(:)
        call add_content(self, LUGE_BYTES, bytes)
    end subroutine

    ! Turns the offsets of text and bytes into addresses.
    subroutine locate_content(self)
        type(luge_values_t), intent(inout), target :: self
        integer :: i
        if (.not. allocated(self%content)) return
        self%content = [self%content, 0_int8]  ! so that empty text has an address too
        do i = 1, min(self%count, LUGE_MAX_FIELDS)
            associate (value => self%values(i))
                if (value%value_type /= LUGE_TEXT .and. value%value_type /= LUGE_BYTES) cycle
                value%bits = transfer(c_loc(self%content(value%bits + 1)), value%bits)
            end associate
        end do
    end subroutine

    ! ---- Events ----

    subroutine luge_mark(name, status)
        character(*), intent(in) :: name
        integer, intent(out), optional :: status
        call report(c_mark(to_c(name)), "luge_mark", status)
    end subroutine

    ! The value is an integer or a real.
    subroutine luge_counter(name, value, status)
        character(*), intent(in) :: name
        class(*), intent(in) :: value
        integer, intent(out), optional :: status
        type(c_value) :: number
        integer(c_int) :: result
        number = converted(number_of(value), LUGE_DOUBLE)
        result = LUGE_ERROR_ARGUMENT
        if (number%value_type == LUGE_DOUBLE) result = c_counter(to_c(name), transfer(number%bits, 0.0_real64))
        call report(result, "luge_counter", status)
    end subroutine

    ! Gives a value to this thread's innermost open phase.
    subroutine annotate_scalar(key, value, status)
        character(*), intent(in) :: key
        class(*), intent(in) :: value
        integer, intent(out), optional :: status
        type(luge_values_t), target :: one
        call one%add(value)
        call locate_content(one)
        call report(c_annotate(to_c(key), one%values(1)), "luge_annotate", status)
    end subroutine

    subroutine annotate_bytes(key, value, status)
        character(*), intent(in) :: key
        integer(int8), intent(in) :: value(:)
        integer, intent(out), optional :: status
        type(luge_values_t), target :: one
        call one%add(value)
        call locate_content(one)
        call report(c_annotate(to_c(key), one%values(1)), "luge_annotate", status)
    end subroutine

    ! A flow links the points that have its name and id, across threads and processes.
    subroutine flow_64(name, id, step, status)
        character(*), intent(in) :: name
        integer(int64), intent(in) :: id
        integer, intent(in) :: step
        integer, intent(out), optional :: status
        call report(c_flow(to_c(name), id, step), "luge_flow", status)
    end subroutine

    subroutine flow_32(name, id, step, status)
        character(*), intent(in) :: name
        integer(int32), intent(in) :: id
        integer, intent(in) :: step
        integer, intent(out), optional :: status
        call flow_64(name, int(id, int64), step, status)
    end subroutine

    ! transfer(anything, [0_int8]) gives the bytes of anything.
    subroutine luge_custom_event(name, bytes, status)
        character(*), intent(in) :: name
        integer(int8), intent(in), contiguous :: bytes(:)
        integer, intent(out), optional :: status
        call report(c_custom_event(to_c(name), bytes, size(bytes, kind=c_size_t)), "luge_custom_event", status)
    end subroutine

    subroutine luge_event_type(name, fields, event_type, status)
        character(*), intent(in) :: name
        type(luge_field_t), intent(in) :: fields(:)
        type(luge_event_type_t), intent(out) :: event_type
        integer, intent(out), optional :: status
        character(len(fields%name) + 1, c_char), target :: names(size(fields))
        type(c_field) :: c_fields(size(fields))
        integer :: i
        do i = 1, size(fields)
            names(i) = to_c(fields(i)%name)
            c_fields(i) = c_field(c_loc(names(i)), fields(i)%value_type)
        end do
        event_type%handle = c_event_type(to_c(name), c_fields, size(fields, kind=c_size_t))
        if (c_associated(event_type%handle)) event_type%value_types(:size(fields)) = fields%value_type
        call report(merge(LUGE_OK, LUGE_ERROR_ARGUMENT, c_associated(event_type%handle)), "luge_event_type", status)
    end subroutine

    ! There must be one value for each field. Leaves the values empty, for the next event.
    subroutine luge_typed_event(event_type, values, status)
        type(luge_event_type_t), intent(in) :: event_type
        type(luge_values_t), intent(inout), target :: values
        integer, intent(out), optional :: status
        integer(c_int) :: result
        integer :: i
        result = LUGE_ERROR_ARGUMENT
        if (values%count <= LUGE_MAX_FIELDS) then
            call locate_content(values)
            do i = 1, values%count
                values%values(i) = converted(values%values(i), event_type%value_types(i))
            end do
            result = c_typed_event(event_type%handle, values%values, int(values%count, c_size_t))
        end if
        values%count = 0
        if (allocated(values%content)) deallocate (values%content)
        call report(result, "luge_typed_event", status)
    end subroutine

    subroutine luge_name_thread(name, status)
        character(*), intent(in) :: name
        integer, intent(out), optional :: status
        call report(c_name_thread(to_c(name)), "luge_name_thread", status)
    end subroutine

    ! ---- Control ----

    ! Reads a list as --kinds takes it: "phase,counter", "all" or "none".
    subroutine luge_parse_kinds(list, kinds, status)
        character(*), intent(in) :: list
        integer, intent(out) :: kinds
        integer, intent(out), optional :: status
        kinds = LUGE_KINDS_NONE
        call report(c_parse_kinds(to_c(list), kinds), "luge_parse_kinds", status)
    end subroutine

    integer function luge_kinds()
        luge_kinds = c_kinds()
    end function

    subroutine luge_set_kinds(kinds, status)
        integer, intent(in) :: kinds
        integer, intent(out), optional :: status
        call report(c_set_kinds(kinds), "luge_set_kinds", status)
    end subroutine

    ! Whether an event of any of these kinds, by default all, would be recorded now on this thread.
    logical function luge_is_recording(kinds)
        integer, intent(in), optional :: kinds
        luge_is_recording = c_is_recording(given_or(kinds, LUGE_KINDS_ALL)) /= 0
    end function

    ! The scope is LUGE_PROCESS by default. Pauses do not nest.
    subroutine luge_pause(scope, status)
        integer, intent(in), optional :: scope
        integer, intent(out), optional :: status
        call report(c_pause(given_or(scope, LUGE_PROCESS)), "luge_pause", status)
    end subroutine

    subroutine luge_resume(scope, status)
        integer, intent(in), optional :: scope
        integer, intent(out), optional :: status
        call report(c_resume(given_or(scope, LUGE_PROCESS)), "luge_resume", status)
    end subroutine

    pure integer function given_or(given, default)
        integer, intent(in), optional :: given
        integer, intent(in) :: default
        given_or = default
        if (present(given)) given_or = given
    end function

    subroutine luge_snapshot(path, status)
        character(*), intent(in) :: path
        integer, intent(out), optional :: status
        call report(c_snapshot(to_c(path)), "luge_snapshot", status)
    end subroutine

    ! Records the whole process's phases and events into a trace, without `luge record`.
    subroutine luge_tracer_open(path, tracer, status)
        character(*), intent(in) :: path
        type(luge_tracer_t), intent(out) :: tracer
        integer, intent(out), optional :: status
        tracer%id = c_tracer_open(to_c(path))
        call report(int(min(tracer%id, 0_c_int64_t)), "luge_tracer_open", status)
    end subroutine

    ! Returns when the trace is complete. The end of the program closes all tracers.
    subroutine luge_tracer_close(tracer, status)
        type(luge_tracer_t), intent(in) :: tracer
        integer, intent(out), optional :: status
        call report(c_tracer_close(tracer%id), "luge_tracer_close", status)
    end subroutine
end module
