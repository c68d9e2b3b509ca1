/* A program that uses only the installed interface: it subscribes, and prints the answer and two samples. */
#include <hwmond/hwmond.h>
#include <poll.h>
#include <stdio.h>

static int print_samples(struct hwmond *client, int count)
{
	while (count > 0) {
		const char *method, *params;
		int r = hwmond_next(client, 0, &method, &params);

		if (r < 0)
			return r;
		if (r == 0) {
			poll(&(struct pollfd){ .fd = hwmond_fd(client), .events = POLLIN }, 1, -1);
			continue;
		}
		puts(params);
		count--;
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct hwmond *client = argc == 2 ? hwmond_new() : NULL;
	const char *result;
	int r;

	if (!client)
		return 2;
	r = hwmond_connect(client, argv[1]);
	if (r == 0)
		r = hwmond_call(client, "subscribe", "{\n\"metrics\": \"cpu_busy_ratio\"\n}", &result);
	if (r == 0) {
		puts(result);
		r = print_samples(client, 2);
	}
	if (r < 0)
		fprintf(stderr, "%s\n", hwmond_error(client));
	hwmond_free(client);
	return r < 0;
}
