/* Usage: mitpack-kernel NAME COUNT. Prints the time of one operation. */
#include "kernel.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static struct timespec started, stopped;

void start_clock(void)
{
    clock_gettime(CLOCK_MONOTONIC, &started);
}

void stop_clock(void)
{
    clock_gettime(CLOCK_MONOTONIC, &stopped);
}

void check_failed(const char *expectation)
{
    printf("mitpack check failed: expected that %s (last error: %s)\n", expectation, errno ? strerror(errno) : "none");
    exit(1);
}

static const struct benchmark *find(const char *name)
{
    const struct benchmark *const lists[] = {CALL_BENCHMARKS, MEMORY_BENCHMARKS, PROCESS_BENCHMARKS,
                                             SWITCH_BENCHMARKS, USER_BENCHMARKS};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (const struct benchmark *entry = lists[i]; entry->name; entry++)
            if (strcmp(entry->name, name) == 0)
                return entry;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], EXIT_AT_ONCE) == 0)
        return CHILD_STATUS;
    const struct benchmark *benchmark = argc == 3 ? find(argv[1]) : NULL;
    long count = benchmark ? atol(argv[2]) : 0;
    if (count < 1) {
        fputs("usage: mitpack-kernel NAME COUNT, with a NAME from suite.toml that this architecture has\n", stderr);
        return 2;
    }
    /* A short pass first, to bring in the code and train the predictors. */
    benchmark->run(count / 16 + 1);
    benchmark->run(count);

    double nanoseconds = (double)(stopped.tv_sec - started.tv_sec) * 1e9 + (double)(stopped.tv_nsec - started.tv_nsec);
    printf("mitpack metric time %.7g ns\nmitpack fact count %ld\nmitpack check passed\n", nanoseconds / (double)count,
           count);
    return 0;
}
