! gfortran examples/phases.f90 -Ibuild/include -Lbuild/lib -Wl,-rpath,$PWD/build/lib -lluge_fortran -lluge -o phases
! ./phases && build/bin/luge stats phases.trace
program phases
    use luge
    implicit none
    type(luge_tracer_t) :: tracer
    type(luge_event_type_t) :: record
    type(luge_values_t) :: values
    integer :: number, steps, most

    call luge_tracer_open("phases.trace", tracer)  ! not needed under `luge record`
    call luge_event_type("record", [luge_field_t("number", LUGE_INT), luge_field_t("steps", LUGE_INT)], record)

    call luge_phase_start("search")
    call luge_annotate("limit", 1000)
    most = 0
    do number = 1, 1000
        steps = steps_to_one(number)
        if (steps <= most) cycle
        most = steps
        call values%add(number)
        call values%add(steps)
        call luge_typed_event(record, values)
    end do
    call luge_phase_stop("search")

    call luge_tracer_close(tracer)
    print "(a, i0, a)", "The longest walk has ", most, " steps."

contains

    integer function steps_to_one(start) result(count)
        integer, intent(in) :: start
        integer :: now
        call luge_phase_start("walk")
        now = start
        count = 0
        do while (now /= 1)
            now = merge(now / 2, 3 * now + 1, mod(now, 2) == 0)
            count = count + 1
        end do
        call luge_phase_stop("walk")
    end function
end program
