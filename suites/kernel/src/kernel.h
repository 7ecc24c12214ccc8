/* What the microbenchmarks share. */
#ifndef MITPACK_KERNEL_H
#define MITPACK_KERNEL_H

#define _GNU_SOURCE
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Does `count` operations between start_clock() and stop_clock(), and checks what they returned. */
struct benchmark {
    const char *name;
    void (*run)(long count);
};

/* Each list ends with an entry that has no name. */
extern const struct benchmark CALL_BENCHMARKS[], MEMORY_BENCHMARKS[], PROCESS_BENCHMARKS[], SWITCH_BENCHMARKS[],
    USER_BENCHMARKS[];

/* The argument on which the program does nothing but exit with CHILD_STATUS. */
#define EXIT_AT_ONCE "--exit"
enum { CHILD_STATUS = 42 };

void start_clock(void);
void stop_clock(void);
_Noreturn void check_failed(const char *expectation);

static inline void require(bool holds, const char *expectation)
{
    if (__builtin_expect(!holds, 0))
        check_failed(expectation);
}

/* Waits for a child, which must exit with CHILD_STATUS. */
void reap(pid_t child);

#endif
