/* imbalance SLOW_RANK [ROUNDS [DYING_RANK]]: one rank takes three times as long. Each prints its own time in
 * MPI. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int rank, size, sum = 0, passed = -1, rounds = argc > 2 ? atoi(argv[2]) : 10;
	double inside = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (int round = 0; round < rounds; round++) {
		double before;

		usleep(rank == atoi(argv[1]) ? 150000 : 50000);
		if (round == rounds / 2 && argc > 3 && rank == atoi(argv[3]))
			raise(SIGKILL);
		before = MPI_Wtime();
		MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
		MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &passed, 1, MPI_INT,
		             (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		inside += MPI_Wtime() - before;
	}
	printf("rank %d %.6f\n", rank, inside);
	MPI_Finalize();
	return sum != size * (size - 1) / 2 || passed != (rank + size - 1) % size;
}
