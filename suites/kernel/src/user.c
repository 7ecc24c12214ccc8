/* Loops that never enter the kernel: the instructions that microcode mitigations slow down, and the control. */
#include "kernel.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Makes the compiler forget what it knows of a value, at no cost. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

enum { SLOTS = 512 };
/* Knuth's MMIX generator. */
static const uint64_t MULTIPLIER = 6364136223846793005U, INCREMENT = 1442695040888963407U;

/* The sum of i % SLOTS for i below count. */
static uint64_t sum_of_slots(long count)
{
    const uint64_t laps = (uint64_t)count / SLOTS, rest = (uint64_t)count % SLOTS;
    return laps * (SLOTS * (SLOTS - 1) / 2) + rest * (rest - 1) / 2;
}

/* One chain of dependent arithmetic in registers: no load, store, indirect branch or kernel entry to mitigate. */
static void control(long count)
{
    uint64_t state = 1;
    start_clock();
    for (long i = 0; i < count; i++) {
        state = state * MULTIPLIER + INCREMENT;
        OPAQUE(state);
    }
    stop_clock();

    /* The same number of steps, by repeated squaring. */
    uint64_t expected = 1, multiplier = MULTIPLIER, increment = INCREMENT;
    for (long steps = count; steps; steps /= 2) {
        if (steps % 2)
            expected = expected * multiplier + increment;
        increment *= multiplier + 1;
        multiplier *= multiplier;
    }
    require(state == expected, "the generator ends in the known state");
}

/* Each store's address comes late, from the load before it. The next load doesn't depend on that store, but with
 * SSBD it must wait for the address to be sure. */
static void store_load(long count)
{
    static volatile struct {
        uint32_t source[SLOTS], target[SLOTS];
    } memory;
    for (uint32_t i = 0; i < SLOTS; i++)
        memory.source[i] = i;
    uint64_t sum = 0;
    start_clock();
    for (unsigned long i = 0; i < (unsigned long)count; i++) {
        const uint32_t value = memory.source[i % SLOTS];
        memory.target[(value * MULTIPLIER >> 32) % SLOTS] = value;
        sum += value;
    }
    stop_clock();
    require(sum == sum_of_slots(count), "the loads add up");
}

#define ADDER(amount)                                                                                                 \
    static uint64_t add_##amount(uint64_t sum)                                                                        \
    {                                                                                                                 \
        return sum + (amount);                                                                                        \
    }
ADDER(0)
ADDER(1)
ADDER(2)
ADDER(3)

static void indirect_call(long count)
{
    static uint64_t (*volatile const adders[])(uint64_t) = {add_0, add_1, add_2, add_3};
    uint64_t sum = 0;
    start_clock();
    for (unsigned long i = 0; i < (unsigned long)count; i++)
        sum = adders[i % 4](sum);
    stop_clock();
    const uint64_t rest = (uint64_t)count % 4;
    require(sum == (uint64_t)count / 4 * 6 + rest * (rest - 1) / 2, "each function was called in turn");
}

#ifdef __x86_64__
/* Lane k of the gather at offset i reads table[i + LANE_STRIDE * k], and each entry holds its own index. */
enum { MOST_LANES = 16, LANE_STRIDE = 17 };
static int table[SLOTS + MOST_LANES * LANE_STRIDE], lane_offsets[MOST_LANES];

static void fill_table(void)
{
    for (int i = 0; i < (int)(sizeof table / sizeof *table); i++)
        table[i] = i;
    for (int lane = 0; lane < MOST_LANES; lane++)
        lane_offsets[lane] = lane * LANE_STRIDE;
}

static void check_lanes(const uint32_t *sums, int lanes, long count)
{
    for (int lane = 0; lane < lanes; lane++)
        require(sums[lane] == (uint32_t)(sum_of_slots(count) + (uint64_t)count * (uint64_t)lane_offsets[lane]),
                "each lane gathered its own entries");
}

__attribute__((target("avx2"))) static void gather_avx2(long count)
{
    fill_table();
    start_clock();
    __m256i offsets = _mm256_loadu_si256((const __m256i *)lane_offsets), sum = _mm256_setzero_si256();
    for (unsigned long i = 0; i < (unsigned long)count; i++)
        sum = _mm256_add_epi32(sum, _mm256_i32gather_epi32(table + i % SLOTS, offsets, 4));
    uint32_t sums[8];
    _mm256_storeu_si256((__m256i *)sums, sum);
    __asm__ volatile("" : : "r"(sums) : "memory");
    stop_clock();
    check_lanes(sums, 8, count);
}

__attribute__((target("avx512f"))) static void gather_avx512(long count)
{
    fill_table();
    start_clock();
    __m512i offsets = _mm512_loadu_si512(lane_offsets), sum = _mm512_setzero_si512();
    for (unsigned long i = 0; i < (unsigned long)count; i++)
        sum = _mm512_add_epi32(sum, _mm512_i32gather_epi32(offsets, table + i % SLOTS, 4));
    uint32_t sums[16];
    _mm512_storeu_si512(sums, sum);
    __asm__ volatile("" : : "r"(sums) : "memory");
    stop_clock();
    check_lanes(sums, 16, count);
}

__attribute__((target("rdrnd"))) static void rdrand(long count)
{
    unsigned long long value, previous = 0;
    start_clock();
    for (long i = 0; i < count; i++) {
        for (int tries = 0; !_rdrand64_step(&value); tries++)
            require(tries < 100, "RDRAND delivers");
        require(value != previous, "RDRAND doesn't repeat itself");
        previous = value;
    }
    stop_clock();
}
#endif

const struct benchmark USER_BENCHMARKS[] = {
    {"control", control},
    {"store-load", store_load},
    {"indirect-call", indirect_call},
#ifdef __x86_64__
    {"gather-avx2", gather_avx2},
    {"gather-avx512", gather_avx512},
    {"rdrand", rdrand},
#endif
    {0},
};
