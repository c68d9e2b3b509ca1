! As imbalance.c with rank 1 slow, through the binding that BINDING chooses. It also writes the file argv[1].
program imbalance
#if BINDING == 2008
  use mpi_f08
#elif BINDING == 90
  use mpi
#endif
  use iso_c_binding
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif
  interface
    subroutine usleep(microseconds) bind(c)
      import c_int
      integer(c_int), value :: microseconds
    end subroutine
  end interface
#if BINDING == 2008
  type(MPI_File) :: file
#else
  integer :: file
#endif
  integer :: rank, total, round, error
  double precision :: before, inside
  character(len=200) :: path

  call get_command_argument(1, path)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  inside = 0
  do round = 1, 10
    call usleep(merge(150000, 50000, rank == 1))
    before = MPI_Wtime()
    call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    call MPI_Barrier(MPI_COMM_WORLD, error)
    inside = inside + MPI_Wtime() - before
  end do
  before = MPI_Wtime()
  call MPI_File_open(MPI_COMM_WORLD, trim(path), MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
  call MPI_File_close(file, error)
  inside = inside + MPI_Wtime() - before
  print '(a, i0, f10.6)', 'rank ', rank, inside
  call MPI_Finalize(error)
  if (total /= 3) stop 1
end program
