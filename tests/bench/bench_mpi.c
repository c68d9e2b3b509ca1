/* What the preloaded library adds to a call: MPI_Test goes through it, and PMPI_Test is the same function
 * bare. */
#include <stdio.h>
#include <time.h>

#define CALLS 200000
#define ROUNDS 100

int MPI_Init(int *argc, char ***argv);
int MPI_Finalize(void);
int MPI_Test(void *request, int *flag, void *status);
int PMPI_Test(void *request, int *flag, void *status);

static double ns_per_call(int (*call)(void *, int *, void *))
{
	struct timespec start, end;
	int flag;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	for (int i = 0; i < CALLS; i++)
		call(NULL, &flag, NULL);
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
	return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) / CALLS;
}

int main(int argc, char **argv)
{
	double timed = 0, bare = 0;

	MPI_Init(&argc, &argv);
	for (int round = 0; round < ROUNDS; round++) {
		timed += ns_per_call(MPI_Test) / ROUNDS;
		bare += ns_per_call(PMPI_Test) / ROUNDS;
	}
	printf("MPI call: %.1f ns bare, %.1f ns timed, %.1f ns added (the limit is 50)\n", bare, timed,
	       timed - bare);
	return MPI_Finalize();
}
