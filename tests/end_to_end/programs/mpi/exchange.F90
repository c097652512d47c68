! Two ranks swap messages through the binding that BINDING names.
program exchange
#if BINDING == 2008
    use mpi_f08
#elif BINDING == 90
    use mpi
#endif
    implicit none
#if BINDING == 77
    include 'mpif.h'
#endif
#if BINDING == 2008
    type(MPI_Request) :: request
#else
    integer :: request
#endif
    integer :: rank, error
    double precision :: own(4), other(4)
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    own = rank + 1
    call MPI_Irecv(other, 4, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, request, error)
    call MPI_Send(own, 2 + rank, MPI_DOUBLE_PRECISION, 1 - rank, 3, MPI_COMM_WORLD, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call MPI_Barrier(MPI_COMM_WORLD, error)
    if (rank == 0) print '(I0)', int(other(1))
    call MPI_Finalize(error)
end program
