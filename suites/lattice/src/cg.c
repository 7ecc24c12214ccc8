/* The operator and the iteration: all that is timed, with the halo exchange. */
#include "lattice.h"

#include <math.h>
#include <string.h>

double dot(const struct lattice *lattice, const vector *a, const vector *b)
{
    double sum = 0;
    for (int site = 0; site < lattice->sites; site++)
        for (int i = 0; i < COLOURS; i++)
            sum += creal(conj(a[site].at[i]) * b[site].at[i]);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, lattice->ranks);
    return sum;
}

/* out = scale a + b */
void combine(const struct lattice *lattice, vector *out, double scale, const vector *a, const vector *b)
{
    for (int site = 0; site < lattice->sites; site++)
        for (int i = 0; i < COLOURS; i++)
            out[site].at[i] = scale * a[site].at[i] + b[site].at[i];
}

/* out = sign D in, where `out` has this parity and `in` the other. */
static void apply_d(const struct lattice *lattice, enum parity parity, double sign, vector *in, vector *out)
{
    exchange_halos(lattice, parity == EVEN ? ODD : EVEN, in);
    for (int site = 0; site < lattice->sites; site++) {
        const matrix *links = lattice->links[parity][site];
        const int *neighbours = lattice->neighbours[parity][site];
        vector sum = times(&links[0], &in[neighbours[0]]);
        for (int direction = 1; direction < DIRECTIONS; direction++) {
            const vector term = times(&links[direction], &in[neighbours[direction]]);
            for (int i = 0; i < COLOURS; i++)
                sum.at[i] += term.at[i];
        }
        for (int i = 0; i < COLOURS; i++)
            out[site].at[i] = sign * sum.at[i];
    }
}

void multiply(const struct lattice *lattice, vector *even, struct workspace work)
{
    apply_d(lattice, ODD, 1, even, work.odd);
    apply_d(lattice, EVEN, -1, work.odd, work.product);
    combine(lattice, work.product, 4 * MASS * MASS, even, work.product);
}

/* A fixed number of iterations from zero, so that the work is fixed. Returns the |r| / |b| that it tracked. */
double conjugate_gradients(const struct lattice *lattice, const vector *b, vector *x, struct workspace work)
{
    const size_t bytes = (size_t)lattice->sites * sizeof *b;
    memset(x, 0, bytes);
    memcpy(work.residual, b, bytes);
    memcpy(work.direction, b, bytes);
    const double first = dot(lattice, b, b);
    double squared = first;
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        multiply(lattice, work.direction, work);
        const double previous = squared, alpha = squared / dot(lattice, work.direction, work.product);
        combine(lattice, x, alpha, work.direction, x);
        combine(lattice, work.residual, -alpha, work.product, work.residual);
        squared = dot(lattice, work.residual, work.residual);
        combine(lattice, work.direction, squared / previous, work.direction, work.residual);
    }
    return sqrt(squared / first);
}
