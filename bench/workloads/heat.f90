! Lets heat spread over a plate, and passes each step's total through the runtime's formatted I/O.
module plate
  implicit none
contains
  subroutine relax(t)
    real(8), intent(inout) :: t(:, :)
    t = (cshift(t, 1, 1) + cshift(t, -1, 1) + cshift(t, 1, 2) + cshift(t, -1, 2)) / 4
  end subroutine

  function rounded(x)
    real(8), intent(in) :: x
    real(8) :: rounded
    character(32) :: text
    write (text, '(es20.10)') x
    read (text, *) rounded
  end function
end module

program heat
  use plate
  implicit none
  real(8) :: t(64, 64) = 0, total = 0
  integer :: step
  do step = 1, 60000
    t(32, 32) = 100
    t(1, :) = 0
    call relax(t)
    total = total + rounded(sum(t))
  end do
  print '(2es20.10)', total, maxval(matmul(t, t))
end program
