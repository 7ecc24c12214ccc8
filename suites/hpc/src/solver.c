/* Usage: mitpack-solver N SOLVES. Sets the problem up, times the solves, and checks them. */
#include "solver.h"

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* The residuals that upstream HPCG 3.1 reaches on the same problems. */
static const struct {
    int ranks, n;
    double residual;
} REFERENCES[] = {{2, 32, 1.26595e-16}, {1, 64, 1.13589e-11}, {2, 64, 7.76155e-09}};

/* Nonzeros must be countable in an int. */
enum { LARGEST_N = 424 };

static struct layout lay_out(int rank, int ranks)
{
    struct layout layout = {{0, 0, 0}, {0, 0, 0}};
    MPI_Dims_create(ranks, 3, layout.ranks); /* Largest first, so x is split first. */
    for (int axis = 0; axis < 3; rank /= layout.ranks[axis++])
        layout.place[axis] = rank % layout.ranks[axis];
    return layout;
}

static double over_all_ranks(double value, MPI_Op operation)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
    return value;
}

static double flops_of_a_solve(const struct level levels[LEVELS])
{
    double flops = 604.0 * levels->rows + 102.0 * levels->row_start[levels->rows];
    for (int i = 0; i < LEVELS; i++)
        flops += ITERATIONS * (i < LEVELS - 1 ? 10.0 : 4.0) * levels[i].row_start[levels[i].rows];
    return over_all_ranks(flops, MPI_SUM);
}

/* |b - Ax| / |b|, computed anew. */
static double true_residual(const struct level *fine, const double *b, double *x)
{
    multiply(fine, x, fine->product);
    for (int row = 0; row < fine->rows; row++)
        fine->product[row] -= b[row];
    return sqrt(dot(fine->rows, fine->product, fine->product) / dot(fine->rows, b, b));
}

/* Each test is written so that NaN fails it. */
static const char *verdict(int ranks, int n, double residual, double recomputed)
{
    if (!(residual < 0.1))
        return "failed: the residual did not fall";
    if (!(fabs(recomputed - residual) < 1e-12 + 1e-6 * residual))
        return "failed: the solution does not have the residual that the iteration tracked";
    for (size_t i = 0; i < sizeof REFERENCES / sizeof *REFERENCES; i++)
        if (REFERENCES[i].ranks == ranks && REFERENCES[i].n == n && !(fabs(residual / REFERENCES[i].residual - 1) < 1e-4))
            return "failed: the residual is not the known one for this size";
    return "passed";
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int n = argc == 3 ? atoi(argv[1]) : 0, solves = argc == 3 ? atoi(argv[2]) : 0;
    if (n < 16 || n > LARGEST_N || n % 8 || solves < 1) {
        if (rank == 0)
            fprintf(stderr, "usage: mitpack-solver N SOLVES, with N a multiple of 8 from 16 to %d\n", LARGEST_N);
        MPI_Finalize();
        return 2;
    }

    const struct layout layout = lay_out(rank, ranks);
    static struct level levels[LEVELS];
    for (int i = 0; i < LEVELS; i++)
        build_level(&levels[i], &layout, n >> i);
    double *x = allocate((size_t)levels->columns, sizeof(double)), *b = allocate((size_t)levels->rows, sizeof(double));
    for (int row = 0; row < levels->rows; row++)
        x[row] = 1;
    multiply(levels, x, b);

    MPI_Barrier(MPI_COMM_WORLD);
    const double started = MPI_Wtime();
    double residual = conjugate_gradients(levels, b, x);
    for (int solve = 1; solve < solves; solve++)
        if (conjugate_gradients(levels, b, x) != residual)
            residual = NAN; /* The same arithmetic must give the same result. */
    const double seconds = over_all_ranks(MPI_Wtime() - started, MPI_MAX);

    const double flops = flops_of_a_solve(levels), recomputed = true_residual(levels, b, x);
    const double nonzeros = over_all_ranks(levels->row_start[levels->rows], MPI_SUM);
    if (rank == 0) {
        printf("mitpack metric rate %.7g GFLOP/s\n", flops * solves / seconds * 1e-9);
        printf("mitpack fact ranks %d\nmitpack fact n %d\n", ranks, n);
        printf("mitpack fact equations %.0f\nmitpack fact nonzeros %.0f\n", (double)levels->rows * ranks, nonzeros);
        printf("mitpack fact flops %.0f\nmitpack fact residual %.6g\n", flops, residual);
        printf("mitpack check %s\n", verdict(ranks, n, residual, recomputed));
    }
    MPI_Finalize();
    return 0;
}
