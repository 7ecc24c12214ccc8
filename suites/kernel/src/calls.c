/* Short system calls, where entering and leaving the kernel is most of the cost.
 * They use /dev and anonymous files, so that neither the image's mount nor the scratch file system has a part.
 */
#include "kernel.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WATCHED = 64 };

static void null_syscall(long count)
{
    const long parent = getppid();
    start_clock();
    for (long i = 0; i < count; i++)
        require(syscall(SYS_getppid) == parent, "the parent stays the same");
    stop_clock();
}

static void small_read(long count)
{
    int zeros = open("/dev/zero", O_RDONLY);
    start_clock();
    for (long i = 0; i < count; i++) {
        char byte = 1;
        require(read(zeros, &byte, 1) == 1 && byte == 0, "/dev/zero gives a zero");
    }
    stop_clock();
    close(zeros);
}

static void small_write(long count)
{
    int sink = open("/dev/null", O_WRONLY);
    start_clock();
    for (long i = 0; i < count; i++)
        require(write(sink, "x", 1) == 1, "/dev/null takes a byte");
    stop_clock();
    close(sink);
}

static void stat_path(long count)
{
    start_clock();
    for (long i = 0; i < count; i++) {
        struct stat status;
        require(stat("/dev/null", &status) == 0 && S_ISCHR(status.st_mode), "/dev/null is a character device");
    }
    stop_clock();
}

static void open_close(long count)
{
    start_clock();
    for (long i = 0; i < count; i++)
        require(close(open("/dev/null", O_RDONLY)) == 0, "/dev/null opens and closes");
    stop_clock();
}

/* Only the last one is readable. */
static void open_watched(struct pollfd watched[WATCHED])
{
    for (int i = 0; i < WATCHED; i++)
        watched[i] = (struct pollfd){.fd = eventfd(i == WATCHED - 1, 0), .events = POLLIN};
}

static void close_watched(const struct pollfd watched[WATCHED])
{
    for (int i = 0; i < WATCHED; i++)
        require(close(watched[i].fd) == 0, "every watched descriptor was open");
}

static void poll_many(long count)
{
    struct pollfd watched[WATCHED];
    open_watched(watched);
    start_clock();
    for (long i = 0; i < count; i++)
        require(poll(watched, WATCHED, 0) == 1 && watched[WATCHED - 1].revents == POLLIN, "only the last is ready");
    stop_clock();
    close_watched(watched);
}

static void epoll_many(long count)
{
    struct pollfd watched[WATCHED];
    open_watched(watched);
    int set = epoll_create1(0);
    for (int i = 0; i < WATCHED; i++) {
        struct epoll_event interest = {.events = EPOLLIN, .data.fd = i};
        require(epoll_ctl(set, EPOLL_CTL_ADD, watched[i].fd, &interest) == 0, "epoll takes the descriptor");
    }
    start_clock();
    for (long i = 0; i < count; i++) {
        struct epoll_event ready[2];
        require(epoll_wait(set, ready, 2, 0) == 1 && ready[0].data.fd == WATCHED - 1, "only the last is ready");
    }
    stop_clock();
    close(set);
    close_watched(watched);
}

static volatile sig_atomic_t caught;

static void catch_signal(int number)
{
    caught = number;
}

static void signal_self(long count)
{
    const pid_t self = getpid();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = catch_signal}, NULL);
    start_clock();
    for (long i = 0; i < count; i++) {
        caught = 0;
        require(kill(self, SIGUSR1) == 0 && caught == SIGUSR1, "the handler runs before kill returns");
    }
    stop_clock();
}

const struct benchmark CALL_BENCHMARKS[] = {
    {"null-syscall", null_syscall}, {"read", small_read}, {"write", small_write}, {"stat", stat_path},
    {"open-close", open_close},     {"poll", poll_many},  {"epoll", epoll_many},  {"signal", signal_self},
    {0},
};
