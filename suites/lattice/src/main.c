/* Usage: mitpack-lattice BLOCK SOLVES [GRID]. Sets the problem up, times the solves, and checks them. */
#include "lattice.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* A block's sites must be countable in an int. */
enum { LARGEST_EXTENT = 128 };

struct errors { double tracked, recomputed, rotated, free_field; };

/* A number from 1 to `most` that ends at `end`, or else 0. Moves the text past both. */
static int read_number(const char **text, char end, long most)
{
    char *rest;
    const long value = strtol(*text, &rest, 10);
    *text = rest + (*rest != '\0');
    return *rest == end && value >= 1 && value <= most ? (int)value : 0;
}

static bool read_point(const char *text, point *read)
{
    for (int axis = 0; axis < AXES; axis++)
        if (!(read->at[axis] = read_number(&text, axis < AXES - 1 ? ',' : '\0', LARGEST_EXTENT)))
            return false;
    return true;
}

static bool read_arguments(int argc, char **argv, int ranks, point *block, int *solves, point *grid)
{
    if (argc < 3 || argc > 4 || !read_point(argv[1], block))
        return false;
    for (int axis = 0; axis < AXES; axis++)
        if (block->at[axis] < 4 || block->at[axis] % 2)
            return false;
    if (!(*solves = read_number(&(const char *){argv[2]}, '\0', 1000000)))
        return false;
    if (argc == 3)
        return MPI_Dims_create(ranks, AXES, grid->at) == MPI_SUCCESS;
    return read_point(argv[3], grid) && grid->at[0] * grid->at[1] * grid->at[2] * grid->at[3] == ranks;
}

/* |A x - scale b| / |b|, computed anew. */
static double misfit(const struct lattice *lattice, vector *x, double scale, const vector *b, struct workspace work)
{
    multiply(lattice, x, work);
    combine(lattice, work.product, -scale, b, work.product);
    return sqrt(dot(lattice, work.product, work.product) / dot(lattice, b, b));
}

/* With unit links, a plane wave of momentum p has the eigenvalue 4 m^2 + 4 sum sin^2 p. That needs the staggered signs
 * and the boundary conditions to be right, which gauge invariance does not. */
static double free_field_error(struct lattice *lattice, vector *wave, struct workspace work)
{
    double momentum[AXES], eigenvalue = 4 * MASS * MASS;
    for (int axis = 0; axis < AXES; axis++) {
        momentum[axis] = (axis == TIME ? 1 : 2) * acos(-1) / lattice->whole.at[axis];
        eigenvalue += 4 * pow(sin(momentum[axis]), 2);
    }
    for (int site = 0; site < lattice->sites; site++) {
        double phase = 0;
        for (int axis = 0; axis < AXES; axis++)
            phase += momentum[axis] * lattice->places[EVEN][site].at[axis];
        wave[site] = (vector){{cexp(I * phase), 0, 0}};
    }
    set_links(lattice, UNIT_LINKS);
    return misfit(lattice, wave, eigenvalue, wave, work);
}

/* |D| <= 8 bounds the condition number, and so the residual of conjugate gradients, on a lattice of any size. */
static double largest_residual(void)
{
    const double root = sqrt(1 + 16 / (MASS * MASS));
    return 2 * root * pow((root - 1) / (root + 1), ITERATIONS);
}

/* Each test is written so that NaN fails it. */
static const char *verdict(struct errors errors)
{
    if (!(errors.recomputed < largest_residual()))
        return "failed: the true residual is too large";
    if (!(fabs(errors.recomputed - errors.tracked) < 1e-11))
        return "failed: the solution does not have the residual that the iteration tracked";
    if (!(fabs(errors.rotated - errors.recomputed) < 1e-11))
        return "failed: a gauge transformation changes the residual";
    if (!(errors.free_field < 1e-11))
        return "failed: a plane wave does not have its known eigenvalue";
    return "passed";
}

int main(int argc, char **argv)
{
    int rank, ranks, solves;
    point block, grid = {{0}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (!read_arguments(argc, argv, ranks, &block, &solves, &grid)) {
        if (rank == 0)
            fprintf(stderr,
                    "usage: mitpack-lattice BLOCK SOLVES [GRID]\n"
                    "BLOCK is a rank's sites along each axis, even and from 4 to %d, as in 8,8,8,16\n"
                    "GRID is the ranks along each axis, as in 1,1,2,2 for four ranks\n",
                    LARGEST_EXTENT);
        MPI_Finalize();
        return 2;
    }

    struct lattice own = lay_out(block, grid), *lattice = &own;
    const struct workspace work = {new_field(lattice), new_field(lattice), new_field(lattice), new_field(lattice)};
    vector *b = new_field(lattice), *x = new_field(lattice);
    struct errors errors = {.free_field = free_field_error(lattice, x, work)};
    set_links(lattice, RANDOM_LINKS);
    set_source(lattice, b);

    MPI_Barrier(MPI_COMM_WORLD);
    const double started = MPI_Wtime();
    errors.tracked = conjugate_gradients(lattice, b, x, work);
    for (int solve = 1; solve < solves; solve++)
        if (conjugate_gradients(lattice, b, x, work) != errors.tracked)
            errors.tracked = NAN; /* The same arithmetic must give the same result. */
    double seconds = MPI_Wtime() - started;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);

    const double action = dot(lattice, b, x), even_sites = (double)lattice->sites * ranks;
    errors.recomputed = misfit(lattice, x, 1, b, work);
    set_links(lattice, ROTATED_RANDOM_LINKS);
    rotate(lattice, b);
    rotate(lattice, x);
    errors.rotated = misfit(lattice, x, 1, b, work);

    if (rank == 0) {
        const double flops = even_sites * ITERATIONS * FLOPS_PER_EVEN_SITE_AND_ITERATION;
        printf("mitpack metric rate %.7g GFLOP/s\n", flops * solves / seconds * 1e-9);
        printf("mitpack fact ranks %d\nmitpack fact sites %.0f\n", ranks, 2 * even_sites);
        printf("mitpack fact solves %d\nmitpack fact action %.15g\n", solves, action);
        printf("mitpack fact residual %.6g\nmitpack fact rotated_residual %.6g\n", errors.recomputed, errors.rotated);
        printf("mitpack check %s\n", verdict(errors));
    }
    MPI_Finalize();
    return 0;
}
