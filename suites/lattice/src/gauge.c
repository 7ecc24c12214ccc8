/* The links, the source and a gauge transformation, each a hash of its place in the whole lattice. */
#include "lattice.h"

#include <math.h>
#include <stdint.h>

/* Streams 0 to AXES - 1 are the links. */
enum { ROTATION_STREAM = AXES, SOURCE_STREAM };

/* SplitMix64: Steele, Lea and Flood, "Fast splittable pseudorandom number generators", 2014. */
static uint64_t next_bits(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

static uint64_t seed(point place, int stream)
{
    uint64_t state = (uint64_t)stream;
    for (int axis = 0; axis < AXES; axis++)
        state = next_bits(&state) + (uint64_t)place.at[axis];
    return next_bits(&state);
}

static vector random_vector(uint64_t *state)
{
    vector v;
    for (int i = 0; i < COLOURS; i++) {
        const uint64_t bits = next_bits(state);
        v.at[i] = CMPLX((double)(bits >> 32) * 0x1p-31 - 1, (double)(uint32_t)bits * 0x1p-31 - 1);
    }
    return v;
}

static double complex overlap(vector a, vector b)
{
    return conj(a.at[0]) * b.at[0] + conj(a.at[1]) * b.at[1] + conj(a.at[2]) * b.at[2];
}

static vector scaled(double factor, vector v)
{
    return (vector){{factor * v.at[0], factor * v.at[1], factor * v.at[2]}};
}

static vector normalised(vector v)
{
    return scaled(1 / sqrt(creal(overlap(v, v))), v);
}

/* Two orthonormal rows, and the conjugate of their cross product, which makes the determinant 1. */
static matrix random_su3(point place, int stream)
{
    uint64_t state = seed(place, stream);
    const vector a = normalised(random_vector(&state));
    vector b = random_vector(&state), c;
    const double complex along = overlap(a, b);
    for (int i = 0; i < COLOURS; i++)
        b.at[i] -= along * a.at[i];
    b = normalised(b);
    for (int i = 0; i < COLOURS; i++)
        c.at[i] = conj(a.at[(i + 1) % 3] * b.at[(i + 2) % 3] - a.at[(i + 2) % 3] * b.at[(i + 1) % 3]);
    return (matrix){{a, b, c}};
}

static matrix times_adjoint(matrix a, matrix b)
{
    matrix product;
    for (int i = 0; i < COLOURS; i++)
        for (int j = 0; j < COLOURS; j++)
            product.row[i].at[j] = overlap(b.row[j], a.row[i]);
    return product;
}

static const matrix UNIT = {{{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}}};

static matrix adjoint(matrix m)
{
    return times_adjoint(UNIT, m);
}

/* The factor of v(here + direction) in (D v)(here). */
static matrix hop(point here, int direction, point whole, enum links kind)
{
    const int axis = direction / 2, backward = direction % 2, stepped = here.at[axis] + (backward ? -1 : 1);
    point there = here;
    there.at[axis] = (stepped + whole.at[axis]) % whole.at[axis];

    matrix link = UNIT;
    if (kind != UNIT_LINKS)
        link = backward ? adjoint(random_su3(there, axis)) : random_su3(here, axis);
    if (kind == ROTATED_RANDOM_LINKS) {
        link = times_adjoint(link, random_su3(there, ROTATION_STREAM));
        link = times_adjoint(random_su3(here, ROTATION_STREAM), adjoint(link));
    }

    int flips = backward + (axis == TIME && there.at[axis] != stepped);
    for (int earlier = 0; earlier < axis; earlier++)
        flips += here.at[earlier];
    for (int i = 0; i < COLOURS; i++)
        link.row[i] = scaled(flips % 2 ? -1 : 1, link.row[i]);
    return link;
}

void set_links(struct lattice *lattice, enum links kind)
{
    for (int parity = EVEN; parity <= ODD; parity++)
        for (int site = 0; site < lattice->sites; site++)
            for (int way = 0; way < DIRECTIONS; way++)
                lattice->links[parity][site][way] = hop(lattice->places[parity][site], way, lattice->whole, kind);
}

void set_source(const struct lattice *lattice, vector *even)
{
    for (int site = 0; site < lattice->sites; site++) {
        uint64_t state = seed(lattice->places[EVEN][site], SOURCE_STREAM);
        even[site] = random_vector(&state);
    }
}

void rotate(const struct lattice *lattice, vector *even)
{
    for (int site = 0; site < lattice->sites; site++) {
        const matrix rotation = random_su3(lattice->places[EVEN][site], ROTATION_STREAM);
        even[site] = times(&rotation, &even[site]);
    }
}
