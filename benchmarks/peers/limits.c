/* Usage: peer-limits dgemm|triad. What the cores can do at best, on all ranks at once. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *, const double *,
            const int *, const double *, const int *, const double *, double *, const int *);

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int dense = argc == 2 && strcmp(argv[1], "dgemm") == 0, n = dense ? 4000 : 6000, passes = dense ? 1 : 30;
    const size_t count = (size_t)n * (size_t)n;
    const double one = 1;
    double *a = malloc(count * sizeof *a), *b = malloc(count * sizeof *b), *c = malloc(count * sizeof *c);
    if (!a || !b || !c)
        MPI_Abort(MPI_COMM_WORLD, 1);
    for (size_t i = 0; i < count; i++)
        a[i] = 1, b[i] = 2, c[i] = 3;

    MPI_Barrier(MPI_COMM_WORLD);
    const double started = MPI_Wtime();
    for (int pass = 0; pass < passes; pass++) {
        if (dense)
            dgemm_("N", "N", &n, &n, &n, &one, a, &n, b, &n, &one, c, &n);
        else
            for (size_t i = 0; i < count; i++)
                c[i] = a[i] + pass * b[i];
        MPI_Barrier(MPI_COMM_WORLD);
    }
    /* STREAM counts 24 bytes for each element of a triad. */
    const double rate = (dense ? 2.0 * n : 24.0) * (double)count * passes * ranks / (MPI_Wtime() - started) * 1e-9;
    if (rank == 0) {
        printf("mitpack metric rate %.7g %s\n", rate, dense ? "GFLOP/s" : "GB/s");
        printf("mitpack check %s\n", c[count - 1] == (dense ? 3 + 2 * n : 2 * passes - 1) ? "passed" : "failed");
    }
    MPI_Finalize();
    return 0;
}
