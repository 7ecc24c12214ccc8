/* Chooses the benchmark from the command line. All of them work in the current folder. */
#include "io.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] =
    "usage: mitpack-io file-per-rank BYTES TRANSFERS DISKS REREADS\n"
    "       mitpack-io shared-file|mpiio-independent|mpiio-collective BYTES TRANSFERS\n"
    "       mitpack-io metadata-private|metadata-shared BYTES FILES\n"
    "       mitpack-io calls-private|calls-shared ROUNDS\n"
    "       mitpack-io checkpoint MIB CYCLES STEPS\n"
    "Amounts are whole, for each rank, and at most 2^30. BYTES is a multiple of 8. Only DISKS and REREADS may be 0.\n"
    "With DISKS, the files are spread over the folders disks/0, disks/1 and so on.\n";

enum { MOST_NUMBERS = 4, LARGEST = 1 << 30 };

/* Or -1. */
static long whole_number(const char *text)
{
    char *end;
    const long number = strtol(text, &end, 10);
    return end > text && !*end && number >= 0 && number <= LARGEST ? number : -1;
}

/* Returns false, having done nothing, if the arguments make no benchmark. */
static bool run(const char *name, int count, const long *n)
{
    const bool records = n[0] > 0 && n[0] % 8 == 0 && n[1] > 0;
    const size_t bytes = (size_t)n[0];
    if (!strcmp(name, "file-per-rank") && count == 4 && records && n[2] >= 0 && n[3] >= 0)
        run_transfers(FILE_PER_RANK, bytes, n[1], (int)n[2], n[3]);
    else if (!strcmp(name, "shared-file") && count == 2 && records)
        run_transfers(SHARED_FILE, bytes, n[1], 0, 0);
    else if (!strcmp(name, "mpiio-independent") && count == 2 && records)
        run_transfers(MPIIO_INDEPENDENT, bytes, n[1], 0, 0);
    else if (!strcmp(name, "mpiio-collective") && count == 2 && records)
        run_transfers(MPIIO_COLLECTIVE, bytes, n[1], 0, 0);
    else if (!strcmp(name, "metadata-private") && count == 2 && records)
        run_metadata(false, n[1], bytes);
    else if (!strcmp(name, "metadata-shared") && count == 2 && records)
        run_metadata(true, n[1], bytes);
    else if (!strcmp(name, "calls-private") && count == 1 && n[0] > 0)
        run_calls(false, n[0]);
    else if (!strcmp(name, "calls-shared") && count == 1 && n[0] > 0)
        run_calls(true, n[0]);
    else if (!strcmp(name, "checkpoint") && count == 3 && n[0] > 0 && n[1] > 0 && n[2] > 0)
        run_checkpoints(n[0], n[1], n[2]);
    else
        return false;
    return true;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    join_job();
    long numbers[MOST_NUMBERS] = {0};
    for (int i = 0; i < MOST_NUMBERS && i + 2 < argc; i++)
        numbers[i] = whole_number(argv[i + 2]);
    const bool ran = argc > 1 && run(argv[1], argc - 2, numbers);
    if (ran) {
        report_fact("ranks", job.ranks);
        report_verdict();
    } else if (job.rank == 0) {
        fputs(USAGE, stderr);
    }
    MPI_Finalize();
    return ran ? 0 : 2;
}
