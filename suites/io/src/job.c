/* The ranks' clock, their report and their verdict. */
#include "io.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct job job;
static const char *first_complaint;

void join_job(void)
{
    MPI_Comm node;
    int place;
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &place);
    MPI_Comm_free(&node);
    job.neighbour = (job.rank + 1) % job.ranks;
    job.leads_node = place == 0;
    /* MPI-IO's errors are only returned by default. */
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
}

void require(bool succeeded, const char *call, const char *path)
{
    if (succeeded)
        return;
    fprintf(stderr, "mitpack check failed: rank %d cannot %s %s: %s\n", job.rank, call, path, strerror(errno));
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

void *allocate(size_t bytes)
{
    void *memory = NULL;
    errno = posix_memalign(&memory, (size_t)sysconf(_SC_PAGESIZE), bytes);
    require(errno == 0, "allocate", "memory");
    return memset(memory, 0, bytes);
}

double over_all_ranks(double value, MPI_Op operation)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
    return value;
}

double start_together(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime();
}

/* Each rank compares its own clock with itself, since nodes' clocks need not agree. */
double slowest_since(double started)
{
    return over_all_ranks(MPI_Wtime() - started, MPI_MAX);
}

void report_metric(const char *name, double value, const char *unit)
{
    if (job.rank == 0)
        printf("mitpack metric %s %.7g %s\n", name, value, unit);
}

void report_fact(const char *name, double value)
{
    if (job.rank == 0)
        printf("mitpack fact %s %.17g\n", name, value);
}

void expect(bool holds, const char *complaint)
{
    if (over_all_ranks(!holds, MPI_SUM) > 0 && !first_complaint)
        first_complaint = complaint;
}

void report_verdict(void)
{
    if (job.rank == 0)
        printf("mitpack check %s%s\n", first_complaint ? "failed: " : "passed", first_complaint ? first_complaint : "");
}
