! The structs and functions of luge.h, for the module luge.
module luge_c
    use, intrinsic :: iso_c_binding
    implicit none

    type, bind(c) :: c_value
        integer(c_int) :: value_type
        integer(c_int64_t) :: bits
        integer(c_size_t) :: size
    end type

    type, bind(c) :: c_field
        type(c_ptr) :: name
        integer(c_int) :: value_type
    end type

    abstract interface
        integer(c_int) function takes_text(text) bind(c)
            import
            character(kind=c_char), intent(in) :: text(*)
        end function
        integer(c_int) function takes_phase(phase) bind(c)
            import
            type(c_ptr), value :: phase
        end function
        integer(c_int) function takes_id(id) bind(c)
            import
            integer(c_int64_t), value :: id
        end function
        integer(c_int) function takes_number(number) bind(c)
            import
            integer(c_int), value :: number
        end function
    end interface

    procedure(takes_text), bind(c, name="luge_mark") :: c_mark
    procedure(takes_text), bind(c, name="luge_name_thread") :: c_name_thread
    procedure(takes_text), bind(c, name="luge_snapshot") :: c_snapshot
    procedure(takes_phase), bind(c, name="luge_phase_start") :: c_phase_start
    procedure(takes_phase), bind(c, name="luge_phase_stop") :: c_phase_stop
    procedure(takes_id), bind(c, name="luge_range_stop") :: c_range_stop
    procedure(takes_id), bind(c, name="luge_tracer_close") :: c_tracer_close
    procedure(takes_number), bind(c, name="luge_set_kinds") :: c_set_kinds
    procedure(takes_number), bind(c, name="luge_is_recording") :: c_is_recording
    procedure(takes_number), bind(c, name="luge_pause") :: c_pause
    procedure(takes_number), bind(c, name="luge_resume") :: c_resume

    interface
        type(c_ptr) function c_status_text(status) bind(c, name="luge_status_text")
            import
            integer(c_int), value :: status
        end function
        type(c_ptr) function c_last_error() bind(c, name="luge_last_error")
            import
        end function
        integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
            import
            type(c_ptr), value :: text
        end function
        type(c_ptr) function c_phase(name) bind(c, name="luge_phase")
            import
            character(kind=c_char), intent(in) :: name(*)
        end function
        integer(c_int64_t) function c_range_start(phase) bind(c, name="luge_range_start")
            import
            type(c_ptr), value :: phase
        end function
        integer(c_int) function c_counter(name, number) bind(c, name="luge_counter")
            import
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), value :: number
        end function
        integer(c_int) function c_annotate(key, value) bind(c, name="luge_annotate")
            import
            character(kind=c_char), intent(in) :: key(*)
            type(c_value), intent(in) :: value
        end function
        integer(c_int) function c_flow(name, id, step) bind(c, name="luge_flow")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int64_t), value :: id
            integer(c_int), value :: step
        end function
        integer(c_int) function c_custom_event(name, bytes, size) bind(c, name="luge_custom_event")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int8_t), intent(in) :: bytes(*)
            integer(c_size_t), value :: size
        end function
        type(c_ptr) function c_event_type(name, fields, count) bind(c, name="luge_event_type")
            import
            character(kind=c_char), intent(in) :: name(*)
            type(c_field), intent(in) :: fields(*)
            integer(c_size_t), value :: count
        end function
        integer(c_int) function c_typed_event(event_type, values, count) bind(c, name="luge_typed_event")
            import
            type(c_ptr), value :: event_type
            type(c_value), intent(in) :: values(*)
            integer(c_size_t), value :: count
        end function
        integer(c_int) function c_parse_kinds(list, kinds) bind(c, name="luge_parse_kinds")
            import
            character(kind=c_char), intent(in) :: list(*)
            integer(c_int), intent(inout) :: kinds
        end function
        integer(c_int) function c_kinds() bind(c, name="luge_kinds")
            import
        end function
        integer(c_int64_t) function c_tracer_open(path) bind(c, name="luge_tracer_open")
            import
            character(kind=c_char), intent(in) :: path(*)
        end function
    end interface

contains

    pure function to_c(text)
        character(*), intent(in) :: text
        character(len_trim(text) + 1, c_char) :: to_c
        to_c(:len(to_c) - 1) = text
        to_c(len(to_c):) = c_null_char
    end function

    subroutine from_c(pointer, text)
        type(c_ptr), intent(in) :: pointer
        character(:), allocatable, intent(out) :: text
        character(kind=c_char), pointer :: letters(:)
        call c_f_pointer(pointer, letters, [c_strlen(pointer)])
        allocate (character(size(letters)) :: text)
        text = transfer(letters, text)
    end subroutine
end module
