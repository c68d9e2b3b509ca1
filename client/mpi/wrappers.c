/*
 * The entry points of MPI, without its headers. Handles are pointers in Open MPI and integers in MPICH, but
 * every argument fits in one word, so passing the words on unchanged suits both. Each entry point goes on to
 * the next one of its own name, since only some of those for Fortran pass through the one for C.
 */
#include "mpi/next.h"
#include "mpi/timer.h"

/* For a program that found one of our names and took it for MPI's. It is MPI_ERR_OTHER in MPICH. */
#define ERROR_NO_LIBRARY 15

#define PARAMETERS_0 void
#define PARAMETERS_1 uintptr_t a1
#define PARAMETERS_2 PARAMETERS_1, uintptr_t a2
#define PARAMETERS_3 PARAMETERS_2, uintptr_t a3
#define PARAMETERS_4 PARAMETERS_3, uintptr_t a4
#define PARAMETERS_5 PARAMETERS_4, uintptr_t a5
#define PARAMETERS_6 PARAMETERS_5, uintptr_t a6
#define PARAMETERS_7 PARAMETERS_6, uintptr_t a7
#define PARAMETERS_8 PARAMETERS_7, uintptr_t a8
#define PARAMETERS_9 PARAMETERS_8, uintptr_t a9
#define PARAMETERS_10 PARAMETERS_9, uintptr_t a10
#define PARAMETERS_11 PARAMETERS_10, uintptr_t a11
#define PARAMETERS_12 PARAMETERS_11, uintptr_t a12
#define PARAMETERS_13 PARAMETERS_12, uintptr_t a13
#define PARAMETERS_14 PARAMETERS_13, uintptr_t a14

#define ARGUMENTS_0
#define ARGUMENTS_1 a1
#define ARGUMENTS_2 ARGUMENTS_1, a2
#define ARGUMENTS_3 ARGUMENTS_2, a3
#define ARGUMENTS_4 ARGUMENTS_3, a4
#define ARGUMENTS_5 ARGUMENTS_4, a5
#define ARGUMENTS_6 ARGUMENTS_5, a6
#define ARGUMENTS_7 ARGUMENTS_6, a7
#define ARGUMENTS_8 ARGUMENTS_7, a8
#define ARGUMENTS_9 ARGUMENTS_8, a9
#define ARGUMENTS_10 ARGUMENTS_9, a10
#define ARGUMENTS_11 ARGUMENTS_10, a11
#define ARGUMENTS_12 ARGUMENTS_11, a12
#define ARGUMENTS_13 ARGUMENTS_12, a13
#define ARGUMENTS_14 ARGUMENTS_13, a14

static __attribute__((noinline)) void *next_cached(void **cache, const char *name)
{
	void *function = __atomic_load_n(cache, __ATOMIC_RELAXED);

	if (!function) {
		function = next_find(name);
		__atomic_store_n(cache, function, __ATOMIC_RELAXED);
	}
	return function;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the last two are statements */
#define WRAPPER(symbol, count, before, after)                                                                \
	__attribute__((visibility("default"))) int symbol(PARAMETERS_##count);                               \
	int symbol(PARAMETERS_##count)                                                                       \
	{                                                                                                    \
		static void *cache;                                                                          \
		int (*next)(PARAMETERS_##count) = next_cached(&cache, #symbol);                              \
		int result;                                                                                  \
                                                                                                             \
		if (!next)                                                                                   \
			return ERROR_NO_LIBRARY;                                                             \
		before;                                                                                      \
		result = next(ARGUMENTS_##count);                                                            \
		after;                                                                                       \
		return result;                                                                               \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

/* The suffix _ is for mpif.h and `use mpi`, _f08_ and _f08ts_ are for `use mpi_f08`, and _c takes large
 * counts. */
#define UNTIMED(name, fortran, count, fortran_count, before, after)                                          \
	WRAPPER(MPI_##name, count, before, after)                                                            \
	WRAPPER(mpi_##fortran##_, fortran_count, before, after)                                              \
	WRAPPER(mpi_##fortran##_f08_, fortran_count, before, after)

#define TIMED(symbol, name, count)                                                                           \
	WRAPPER(symbol, count, uint64_t entered = timer_enter(), timer_leave(CALL_##name, entered))

#define CALL(name, fortran, count, fortran_count)                                                            \
	TIMED(MPI_##name, name, count)                                                                       \
	TIMED(mpi_##fortran##_, name, fortran_count)                                                         \
	TIMED(mpi_##fortran##_f08_, name, fortran_count)

#define DATA(name, fortran, count, fortran_count)                                                            \
	CALL(name, fortran, count, fortran_count)                                                            \
	TIMED(MPI_##name##_c, name, count)                                                                   \
	TIMED(mpi_##fortran##_f08ts_, name, fortran_count)

UNTIMED(Init, init, 2, 1, , timer_start())
UNTIMED(Init_thread, init_thread, 4, 3, , timer_start())
UNTIMED(Finalize, finalize, 0, 1, timer_stop(RANK_FINISHED), )
UNTIMED(Abort, abort, 2, 3, timer_stop(0), )

#include "mpi/calls.h"
