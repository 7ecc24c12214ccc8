/* Operating-system jitter: every rank does equal quanta of work, which touch neither memory nor the kernel.
 *
 * Usage: mitpack-jitter QUANTA STEPS alone|allreduce
 *
 * Alone, a rank loses only its own interruptions. With an allreduce after each quantum, every rank waits for whichever
 * was interrupted, so delays add up over the ranks, as in a bulk-synchronous application.
 */
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Knuth's MMIX generator, modulo 2^64. */
#define MULTIPLIER UINT64_C(6364136223846793005)
#define INCREMENT UINT64_C(1442695040888963407)

static _Noreturn void fail(const char *why)
{
    fprintf(stderr, "%s\n", why);
    MPI_Abort(MPI_COMM_WORLD, 2);
    exit(2);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static uint64_t work(uint64_t state, long steps)
{
    for (long step = 0; step < steps; step++) {
        state = state * MULTIPLIER + INCREMENT;
        __asm__ volatile("" : "+r"(state)); /* Keeps the compiler from merging steps. */
    }
    return state;
}

/* What `work` must give, by squaring the step instead of repeating it. */
static uint64_t jump(uint64_t state, uint64_t steps)
{
    for (uint64_t factor = MULTIPLIER, term = INCREMENT; steps; steps >>= 1) {
        if (steps & 1)
            state = state * factor + term;
        term *= factor + 1;
        factor *= factor;
    }
    return state;
}

/* What all the allreduces must add up to. A step is affine, so the sum of the ranks' states can be stepped as one. */
static uint64_t expected_sums(uint64_t ranks, long quanta, long steps)
{
    uint64_t term = jump(0, (uint64_t)steps), factor = jump(1, (uint64_t)steps) - term;
    uint64_t sum = ranks * (ranks + 1) / 2, sums = 0;
    for (long quantum = 0; quantum < quanta; quantum++) {
        sum = sum * factor + ranks * term;
        sums += sum;
    }
    return sums;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static long count(const char *text)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > 1000000000)
        fail("QUANTA and STEPS must be whole numbers from 1 to 1000000000");
    return value;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 4 || (strcmp(argv[3], "alone") && strcmp(argv[3], "allreduce")))
        fail("usage: mitpack-jitter QUANTA STEPS alone|allreduce");
    long quanta = count(argv[1]), steps = count(argv[2]);
    bool together = !strcmp(argv[3], "allreduce");
    double *lengths = malloc((size_t)quanta * sizeof *lengths);
    if (!lengths)
        fail("there is too little memory for that many quanta");

    /* Page faults, and the setting up of connections, come before the timing. */
    for (long quantum = 0; quantum < quanta; quantum++)
        lengths[quantum] = -1;
    uint64_t seed = (uint64_t)rank + 1, state = seed, sum, sums = 0;
    for (int round = 0; round < 100; round++)
        MPI_Allreduce(&state, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);

    double start = now(), last = start;
    for (long quantum = 0; quantum < quanta; quantum++) {
        state = work(state, steps);
        if (together) {
            MPI_Allreduce(&state, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
            sums += sum;
        }
        double end = now();
        lengths[quantum] = end - last;
        last = end;
    }

    qsort(lengths, (size_t)quanta, sizeof *lengths, ascending);
    double own[] = {last - start, lengths[quanta * 99 / 100], lengths[quanta * 999 / 1000]}, worst[3];
    int wrong[] = {state != jump(seed, (uint64_t)quanta * (uint64_t)steps),
                   together && sums != expected_sums((uint64_t)ranks, quanta, steps)};
    MPI_Reduce(own, worst, 3, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, wrong, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("mitpack metric time %.6f s\n", worst[0]);
        printf("mitpack metric p99_quantum %.3f us\n", 1e6 * worst[1]);
        printf("mitpack metric p999_quantum %.3f us\n", 1e6 * worst[2]);
        printf("mitpack fact ranks %d\nmitpack fact quanta %ld\nmitpack fact steps %ld\n", ranks, quanta, steps);
        if (wrong[0] || wrong[1])
            printf("mitpack check failed: wrong work on %d ranks, wrong sums on %d\n", wrong[0], wrong[1]);
        else
            puts("mitpack check passed");
    }
    free(lengths);
    MPI_Finalize();
    return 0;
}
