/* Conjugate gradients for staggered fermions on a four-dimensional SU(3) lattice. On the even sites it solves
 *
 *     (4 m^2 - D^2) x = b,   where (D v)(s) = sum over axes a of  eta_a(s) (U_a(s) v(s + a) - U_a(s - a)^+ v(s - a)).
 *
 * Space is periodic, and time, the last axis, antiperiodic. */
#ifndef LATTICE_H
#define LATTICE_H

#include <complex.h>
#include <mpi.h>
#include <stddef.h>

enum { AXES = 4, TIME = AXES - 1, DIRECTIONS = 2 * AXES, COLOURS = 3, ITERATIONS = 400 };
enum parity { EVEN, ODD };
static const double MASS = 0.1;

typedef struct { double complex at[COLOURS]; } vector;
typedef struct { vector row[COLOURS]; } matrix;
typedef struct { int at[AXES]; } point;

/* One rank's block. Direction 2a is forward along axis a, and 2a + 1 backward. A field holds the block's sites of one
 * parity, then a halo for each direction that leads to another rank. */
struct lattice {
    MPI_Comm ranks;
    point block, whole, origin;
    int sites, sites_with_halos;
    struct face {
        int sites, halo, rank; /* No sites, where the block is its own neighbour. */
        int *members[2];
        vector *outgoing;
    } faces[DIRECTIONS];
    point *places[2]; /* In the whole lattice. Like the next two, by parity and site. */
    int (*neighbours[2])[DIRECTIONS];
    matrix (*links[2])[DIRECTIONS]; /* With their signs, and backward ones as adjoints, so that D is a plain sum. */
};

/* geometry.c */
void *allocate(size_t count, size_t size);
struct lattice lay_out(point block, point grid);
vector *new_field(const struct lattice *lattice);
void exchange_halos(const struct lattice *lattice, enum parity parity, vector *field);

/* gauge.c. All values depend only on the place in the whole lattice, so every decomposition has the same problem. */
enum links { UNIT_LINKS, RANDOM_LINKS, ROTATED_RANDOM_LINKS };
void set_links(struct lattice *lattice, enum links kind);
void set_source(const struct lattice *lattice, vector *even);
void rotate(const struct lattice *lattice, vector *even); /* By the gauge transformation of ROTATED_RANDOM_LINKS. */

/* cg.c */
enum { FLOPS_PER_EVEN_SITE_AND_ITERATION = 2 * 570 + 12 + 2 * 12 + 3 * 12 }; /* D twice, the mass, dots, updates. */
struct workspace { vector *odd, *product, *residual, *direction; };
double dot(const struct lattice *lattice, const vector *a, const vector *b); /* The real part, over all ranks. */
void combine(const struct lattice *lattice, vector *out, double scale, const vector *a, const vector *b);
void multiply(const struct lattice *lattice, vector *even, struct workspace work); /* Into work.product. */
double conjugate_gradients(const struct lattice *lattice, const vector *b, vector *x, struct workspace work);

static inline vector times(const matrix *m, const vector *v)
{
    vector product;
    for (int i = 0; i < COLOURS; i++)
        product.at[i] = m->row[i].at[0] * v->at[0] + m->row[i].at[1] * v->at[1] + m->row[i].at[2] * v->at[2];
    return product;
}

#endif
