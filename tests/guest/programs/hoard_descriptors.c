/* Opens descriptors up to its limit, prints how many it has, and keeps them until its input ends. */
#include <stdio.h>
#include <unistd.h>

int main(void)
{
	int count = STDERR_FILENO + 1;

	while (dup2(STDIN_FILENO, count) >= 0)
		count++;
	printf("%d\n", count);
	fflush(stdout);
	return getchar() != EOF;
}
