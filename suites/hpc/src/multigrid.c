/* The timed part: sparse products, the smoother, the V-cycle and the conjugate gradients around it. */
#include "solver.h"

#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static inline double row_times(const struct level *level, int row, const double *vector)
{
    double sum = 0;
    for (int at = level->row_start[row]; at < level->row_start[row + 1]; at++)
        sum += level->entry[at] * vector[level->column[at]];
    return sum;
}

void multiply(const struct level *level, double *vector, double *product)
{
    exchange_halos(level, vector);
    for (int row = 0; row < level->rows; row++)
        product[row] = row_times(level, row, vector);
}

double dot(int rows, const double *left, const double *right)
{
    double sum = 0;
    for (int row = 0; row < rows; row++)
        sum += left[row] * right[row];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

static inline void relax(const struct level *level, int row)
{
    level->solution[row] += (level->right_side[row] - row_times(level, row, level->solution)) / level->diagonal[row];
}

/* Going backwards, the rows descend while their entries ascend, and hardware doesn't prefetch that. */
enum { AHEAD = 8 };
static inline void fetch_row(const struct level *level, int row)
{
    const int start = level->row_start[row < 0 ? 0 : row];
    for (int at = start; at < start + 27; at += 8) {
        __builtin_prefetch(level->entry + at);
        __builtin_prefetch(level->column + at);
    }
}

/* Symmetric Gauss-Seidel over the rank's own rows. */
static void smooth(const struct level *level)
{
    exchange_halos(level, level->solution);
    for (int row = 0; row < level->rows; row++)
        relax(level, row);
    for (int row = level->rows - 1; row >= 0; row--) {
        fetch_row(level, row - AHEAD);
        relax(level, row);
    }
}

/* The fine row at the same place as a coarse one: each coordinate doubled. */
static int fine_row(const struct level *coarse, int row)
{
    const int n = coarse->n;
    return 2 * (row % n) + 4 * n * (row / n % n) + 8 * n * n * (row / (n * n));
}

/* From `right_side` to `solution`, starting at zero. */
static void v_cycle(const struct level *level, int coarser_levels)
{
    memset(level->solution, 0, (size_t)level->columns * sizeof(double));
    smooth(level);
    if (coarser_levels == 0)
        return;
    const struct level *coarse = level + 1;
    multiply(level, level->solution, level->product);
    for (int row = 0; row < coarse->rows; row++) {
        const int fine = fine_row(coarse, row);
        coarse->right_side[row] = level->right_side[fine] - level->product[fine];
    }
    v_cycle(coarse, coarser_levels - 1);
    for (int row = 0; row < coarse->rows; row++)
        level->solution[fine_row(coarse, row)] += coarse->solution[row];
    smooth(level);
}

double conjugate_gradients(struct level levels[LEVELS], const double *b, double *x)
{
    const struct level *fine = levels;
    const int rows = fine->rows;
    double *residual = fine->right_side, *preconditioned = fine->solution, *product = fine->product;
    double *search = allocate((size_t)fine->columns, sizeof(double));

    memset(x, 0, (size_t)fine->columns * sizeof(double));
    multiply(fine, x, product);
    for (int row = 0; row < rows; row++)
        residual[row] = b[row] - product[row];
    const double first_norm = sqrt(dot(rows, residual, residual));

    double norm = first_norm, previous_rho = 0;
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        v_cycle(fine, LEVELS - 1);
        const double rho = dot(rows, residual, preconditioned), beta = iteration ? rho / previous_rho : 0;
        for (int row = 0; row < rows; row++)
            search[row] = preconditioned[row] + beta * search[row];
        multiply(fine, search, product);
        const double alpha = rho / dot(rows, search, product);
        for (int row = 0; row < rows; row++) {
            x[row] += alpha * search[row];
            residual[row] -= alpha * product[row];
        }
        norm = sqrt(dot(rows, residual, residual));
        previous_rho = rho;
    }
    free(search);
    return norm / first_norm;
}
