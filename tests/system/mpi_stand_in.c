/* Enough of an MPI library to be timed. As in MPICH, the entry point for Fortran goes through the one for C.
 */
#include <errno.h>
#include <unistd.h>

/* Its callers look these up by name, so it has no header. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

int MPI_Init(int *argc, char ***argv)
{
	return 0;
}

int MPI_Finalize(void)
{
	return 0;
}

/* The communicator is the time that it takes, in milliseconds. */
int MPI_Barrier(int communicator)
{
	return usleep(1000 * (useconds_t)communicator);
}

void mpi_barrier_(const int *communicator, int *error)
{
	*error = MPI_Barrier(*communicator);
}

/* Its result shows whether all twelve arguments arrived in order. */
int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k,
                 long l)
{
	errno = EDOM;
	return (int)(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k +
	             12 * l);
}

int MPI_Test(void *request, int *flag, void *status)
{
	return *flag = 0;
}

int PMPI_Test(void *request, int *flag, void *status) __attribute__((alias("MPI_Test")));
