/* Changes to the address space, and faults. */
#include "kernel.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PAGES_AT_ONCE = 512 };

static char *map(size_t bytes)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "memory can be mapped");
    return memory;
}

static long minor_faults(void)
{
    struct rusage used;
    getrusage(RUSAGE_SELF, &used);
    return used.ru_minflt;
}

static void map_unmap(long count)
{
    const size_t bytes = 1 << 16;
    start_clock();
    for (long i = 0; i < count; i++)
        require(munmap(map(bytes), bytes) == 0, "memory can be unmapped");
    stop_clock();
}

static void protect(long count)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = map(page);
    *memory = 7;
    start_clock();
    for (long i = 0; i < count; i++) {
        int access = i % 2 ? PROT_READ | PROT_WRITE : PROT_READ;
        require(mprotect(memory, page, access) == 0 && *(volatile char *)memory == 7, "the page keeps its content");
    }
    stop_clock();
    munmap(memory, page);
}

static void page_fault(long count)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = page * PAGES_AT_ONCE;
    char *memory = map(bytes);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    const long before = minor_faults();
    start_clock();
    for (long i = 0; i < count; i++) {
        if (i % PAGES_AT_ONCE == 0)
            madvise(memory, bytes, MADV_DONTNEED);
        ((volatile char *)memory)[(size_t)(i % PAGES_AT_ONCE) * page] = 1;
    }
    stop_clock();
    require(minor_faults() - before >= count, "every touch is a fault");
    munmap(memory, bytes);
}

const struct benchmark MEMORY_BENCHMARKS[] = {
    {"mmap", map_unmap},
    {"mprotect", protect},
    {"page-fault", page_fault},
    {0},
};
