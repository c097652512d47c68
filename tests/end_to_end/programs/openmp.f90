! A parallel region with a loop, a barrier and a lock, in Fortran.
program openmp
  use omp_lib
  implicit none
  integer :: i, total
  integer(omp_lock_kind) :: lock
  total = 0
  call omp_init_lock(lock)
  !$omp parallel num_threads(3)
  !$omp do schedule(dynamic) reduction(+:total)
  do i = 1, 100
    total = total + i
  end do
  !$omp end do
  call omp_set_lock(lock)
  total = total + 1
  call omp_unset_lock(lock)
  !$omp barrier
  !$omp end parallel
  print *, total
end program
